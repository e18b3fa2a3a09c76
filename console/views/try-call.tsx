/** @jsxImportSource preact */
/** One tool call, made as the signed-in user. */

import type { VNode } from "preact";
import { tryParseJson } from "../../shared/core/json/parse.ts";
import { isJsonObject } from "../../shared/core/json/value.ts";
import { hasOpenDoubt } from "../data/escalations.ts";
import {
  type Answer,
  executeTool,
  listTools,
  mayHaveWritten,
  type Tool,
} from "../data/functions.ts";
import { useSession } from "../data/session.ts";
import { SubmitButton } from "../ui/action.tsx";
import { AnswerView, ToolResult } from "../ui/answer.tsx";
import { Code, Diff } from "../ui/code.tsx";
import { Checkbox, Editor, Form, Input, Select, type Values } from "../ui/form.tsx";
import { useKept } from "../ui/kept.ts";
import { Loaded, reloadAll, useAction, useLoad } from "../ui/load.tsx";
import { Card, Empty, Page } from "../ui/parts.tsx";
import { UnavailableServers } from "../ui/unavailable.tsx";

const SEND_AGAIN =
  "An earlier call to this tool may have taken effect, and this one could repeat it. Send it?";

export function TryCall(): VNode {
  const session = useSession();
  const load = useLoad(() => listTools(session), []);
  return (
    <Page title="Try a call" hint="The call is real: it runs as you, and a write takes effect.">
      <Loaded load={load}>
        {({ tools, unavailable }) => (
          <>
            <UnavailableServers unavailable={unavailable} />
            {tools.length > 0
              ? <CallForm tools={tools} />
              : <Empty>You may call no tools yet.</Empty>}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function nameOf({ server, name }: Tool): string {
  return `${server} / ${name}`;
}

function CallForm({ tools }: { tools: Tool[] }): VNode {
  const session = useSession();
  const action = useAction("call");
  const [chosen, setChosen] = useKept("call tool", nameOf(tools[0]));
  const [text, setText] = useKept("call arguments", "{}");
  const [answer, setAnswer] = useKept<Answer | undefined>("call answer", undefined);
  // Tools whose write failed after it went out. That opens no escalation, so only this page knows.
  const [doubted, setDoubted] = useKept<string[]>("calls in doubt", []);
  const tool = tools.find((tool) => nameOf(tool) === chosen);

  async function send({ retry, durable, context }: Values): Promise<void> {
    if (!tool) throw new Error(`${chosen} is no longer listed.`);
    const isInDoubt = doubted.includes(chosen) ||
      await hasOpenDoubt(session, tool.server, tool.name);
    if (isInDoubt && !confirm(SEND_AGAIN)) return;
    setAnswer(undefined);
    const parsed = tryParseJson(text);
    const answered = await executeTool(session, {
      server: tool.server,
      tool: tool.name,
      arguments: isJsonObject(parsed) ? parsed : text,
      retry: retry === "on",
      durable: durable === "on" || undefined,
      context: context || undefined,
    });
    setAnswer(answered);
    const others = doubted.filter((name) => name !== chosen);
    const isDoubtful = mayHaveWritten(answered) && !tool.repeatable && !answered.escalation;
    setDoubted(isDoubtful ? [...others, chosen] : others);
    if (!answered.success && !answered.waiting) action.reportIfLeft(String(answered.error));
    if (answered.escalation || answered.waiting) reloadAll();
  }

  return (
    <div class="columns">
      <Card title="Call">
        <div class="padded">
          <Form
            action={action}
            onSubmit={send}
            buttons={<SubmitButton action={action} busy="Calling…">Call the tool</SubmitButton>}
          >
            <Select
              label="Tool"
              hint={<span class="clamp">{tool?.description}</span>}
              options={tools.map((tool) => [nameOf(tool), nameOf(tool)])}
              initial={chosen}
              onChange={setChosen}
            />
            <details>
              <summary>Its input schema</summary>
              <Code value={tool?.inputSchema ?? null} />
            </details>
            <Editor
              label="Arguments"
              hint="JSON, or text as a model might write it."
              value={text}
              onInput={setText}
            />
            <Input
              label="Context (optional)"
              name="context"
              hint="What the user asked for. The model may repair from it."
            />
            <Checkbox label="Repair and retry" name="retry" defaultChecked />
            <Checkbox
              label="Durable: also wait out an outage, a task or a question"
              name="durable"
            />
          </Form>
        </div>
      </Card>
      <Card title="Answer">
        {answer && !action.isBusy
          ? <CallAnswer answer={answer} />
          : <Empty>{action.isBusy ? "Calling…" : "No call yet."}</Empty>}
      </Card>
    </div>
  );
}

function CallAnswer({ answer }: { answer: Answer }): VNode {
  return (
    <div class="padded stack tight">
      <AnswerView answer={answer} />
      {answer.suggested_arguments && (
        <>
          <h3>Suggested arguments</h3>
          <Diff before={answer.arguments} after={answer.suggested_arguments} />
        </>
      )}
      <ToolResult answer={answer} />
    </div>
  );
}
