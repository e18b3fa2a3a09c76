/** The filters that rules may add to an expression, and the failures that each one suits. */

import type { Json, JsonObject } from "../../core/json/value.ts";
import { fieldBeside, type FieldKind, isAddressLine } from "../../shipping/fields.ts";
import { singleLine, truncateAtWord } from "../../shipping/lines.ts";
import { usesZip } from "../../shipping/places.ts";
import type { RowResult } from "../assess.ts";
import { FILTERS, onText, Rejection } from "../filters.ts";
import type { Finding } from "../issues.ts";
import { type Leaf, scalarInCell } from "../render/assemble.ts";

export interface Remedy {
  rule: string;
  /** What to append. Without it, the quotes around the expression are removed. */
  filter?: string;
  lossy?: true;
  /** Set if it only respells a place, as `Texas` to `TX`, and so may also change a valid value. */
  renames?: true;
  apply(value: Json, row: RowResult): Json | undefined | Rejection;
}

/** A failing value that comes entirely from one expression. */
export interface Case {
  finding: Finding;
  leaf: Leaf;
  kind: FieldKind | undefined;
  schema: JsonObject;
  rows: RowResult[];
}

function own(rule: keyof typeof FILTERS): Remedy {
  return { rule, filter: rule, apply: (value) => FILTERS[rule].apply(value) };
}

function asText(rule: string, filter: string, change: (text: string) => string): Remedy {
  return { rule, filter, apply: (value) => onText(change)(value) };
}

const isCode = ({ kind, finding }: Case): boolean =>
  kind === "country" || kind === "state" || finding.rule === "enum" || finding.rule === "const";

/**
 * Finds the field of this kind beside the failing one, and the expression or constant that gives
 * its value.
 */
function beside({ finding, rows: all }: Case, kind: FieldKind) {
  const rows = all.filter((row) => row.leaves.has(finding.path));
  const { leaves } = rows.reduce((most, row) => row.leaves.size > most.leaves.size ? row : most);
  const path = fieldBeside(finding.path, kind, leaves.keys());
  if (!path) return undefined;
  const of = (row: RowResult) => row.leaves.get(path)?.value;
  const { slot, value } = leaves.get(path) ?? {};
  if (slot && !slot.site.inMacro) return { of, source: slot.site.source };
  return { of, source: rows.every((row) => of(row) === value) ? JSON.stringify(value) : undefined };
}

/**
 * Passes the country and state to the filter, so that it does not pad Australia's 2000 or Texas's
 * 7870 with a zero.
 */
function zipInPlace(at: Case): Remedy | false {
  const [country, state] = [beside(at, "country"), beside(at, "state")];
  const home = country?.source ? undefined : "US";
  const apply: Remedy["apply"] = (zip, row) =>
    FILTERS.format_us_zip.apply(zip, country?.of(row) ?? home, ...state ? [state.of(row)] : []);
  const isRejected = (row: RowResult, zip = row.leaves.get(at.finding.path)?.value) =>
    zip && apply(zip, row) instanceof Rejection;
  // A country or state with no expression cannot be passed to the filter, so give up if any row
  // needs it.
  const needsMore = (row: RowResult) =>
    (home && !usesZip(country?.of(row) ?? home)) || (state && !state.source && isRejected(row));
  const place = [country?.source ?? (state?.source && '"US"'), state?.source].filter(Boolean);
  const filter = place.length > 0 ? `format_us_zip(${place.join(", ")})` : "format_us_zip";
  return !at.rows.some(needsMore) && { rule: "format_us_zip", filter, apply };
}

function stateInCountry(at: Case): Remedy {
  const [rule, country] = ["to_state_code", beside(at, "country")] as const;
  if (!country?.source) return own(rule);
  const apply: Remedy["apply"] = (name, row) => FILTERS[rule].apply(name, country.of(row));
  return { rule, filter: `${rule}(${country.source})`, apply };
}

function truncation({ finding, schema: { maxLength: width } }: Case): Remedy | false {
  if (typeof width !== "number" || width < 1 || width > 10_000) return false;
  // The end of an address line is often the apartment number.
  if (isAddressLine(finding.path)) return false;
  const joins = finding.rule === "pattern";
  const filter = `${joins ? "single_line | " : ""}truncate_address(${width})`;
  const cut = (text: string) => truncateAtWord(joins ? singleLine(text) : text.trim(), width);
  return { ...asText("truncate_address", filter, cut), lossy: true };
}

function rounding({ schema: { multipleOf } }: Case): Remedy {
  const places = typeof multipleOf === "number"
    ? Math.min(Math.max(-Math.floor(Math.log10(multipleOf)), 0), 10)
    : 1;
  // A weight of zero is more likely a cell that nobody filled in than a very light parcel.
  const apply = (value: Json) =>
    Number(value) === 0 ? value : FILTERS.round_weight.apply(value, places);
  return { rule: "round_weight", filter: `round_weight(${places})`, lossy: true, apply };
}

const renaming = (remedy: Remedy): Remedy => ({ ...remedy, renames: true });

/** Of remedies that do equally well, the first wins. */
export const REMEDIES: ((at: Case) => Remedy | false)[] = [
  ({ kind }) => kind === "phone" && own("to_ups_phone"),
  (at) => at.kind === "postal" && zipInPlace(at),
  ({ leaf }) => typeof leaf.value !== "string" && asText("string", "string", (text) => text),
  () => asText("trim", "trim", (text) => text.trim()),
  (at) => isCode(at) && asText("upper", "trim | upper", (text) => text.trim().toUpperCase()),
  (at) => isCode(at) && asText("lower", "trim | lower", (text) => text.trim().toLowerCase()),
  ({ kind }) => kind === "country" && renaming(own("to_country_code")),
  (at) => at.kind === "state" && renaming(stateInCountry(at)),
  ({ finding }) => finding.rule === "pattern" && own("single_line"),
  ({ leaf, finding }) =>
    leaf.quoted && finding.rule === "type" &&
    { rule: "unquote", apply: (value) => typeof value === "string" ? scalarInCell(value) : value },
  (at) => at.kind === "label" && truncation(at),
  (at) => at.kind === "weight" && rounding(at),
];
