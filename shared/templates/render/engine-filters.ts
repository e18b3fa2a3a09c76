/** The filters that the engine is given. Each hands its work to the current row's recorder. */

import { defaultValue, FILTERS } from "../filters.ts";
import type { Program } from "../syntax/compile.ts";
import { HIDDEN } from "./marks.ts";
import type { Recorder } from "./recorder.ts";
import { toPlain } from "./values.ts";

type RecordingFilter = (recorder: Recorder, value: unknown, ...args: unknown[]) => unknown;

export function recordingFilters({ sites }: Program): Record<string, RecordingFilter> {
  const atSite = (method: "slot" | "need" | "number"): RecordingFilter => (recorder, value, site) =>
    recorder[method](value, sites[Number(site)]);
  const shipping = Object.entries(FILTERS).map(([name, filter]): [string, RecordingFilter] => [
    name,
    (recorder, value, ...args) => recorder.apply(name, filter, value, args),
  ]);
  return {
    ...Object.fromEntries(shipping),
    default_value: (_, value, ...args) => toPlain(defaultValue(value, args.length ? args[0] : "")),
    tojson: (recorder, value) => recorder.toJson(value),
    [HIDDEN.slot]: atSite("slot"),
    [HIDDEN.splice]: (recorder, value, site, trims) =>
      recorder.splice(value, sites[Number(site)], trims === true),
    [HIDDEN.need]: atSite("need"),
    [HIDDEN.number]: atSite("number"),
    [HIDDEN.text]: (recorder, value) => recorder.text(value),
    [HIDDEN.whole]: (recorder, value) => recorder.whole(value),
  };
}
