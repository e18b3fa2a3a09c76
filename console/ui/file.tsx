/** @jsxImportSource preact */
/** Controls that read a file or save one. */

import type { VNode } from "preact";
import { download, readTextFile } from "../files.ts";
import { ActionError } from "./action.tsx";
import { isRepeatClick } from "./repeats.ts";
import { Editor, type EditorProps, Input } from "./form.tsx";
import { useAction } from "./load.tsx";

/** An editor whose text can also come from a file. */
export function FileEditor(props: EditorProps): VNode {
  const action = useAction();
  function read({ currentTarget: input }: { currentTarget: HTMLInputElement }): void {
    const file = input.files?.[0];
    // Otherwise the same file, once corrected, could not be chosen again.
    input.value = "";
    if (file) action.run(async () => props.onInput(await readTextFile(file)));
  }
  return (
    <div class="stack tight file-editor">
      <Editor {...props} />
      <Input label={`${props.label} from a file`} type="file" onChange={read} />
      <ActionError action={action} />
    </div>
  );
}

export function DownloadButton(
  { name, text, children }: { name: string; text(): string; children: string },
): VNode {
  return (
    <button type="button" onClick={(event) => isRepeatClick(event) || download(name, text())}>
      {children}
    </button>
  );
}
