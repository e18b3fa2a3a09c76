/** Decodes arguments that are unambiguous only with the help of the schema. */

import { isJsonObject, type Json } from "../../json/value.ts";
import { Budget, isExhaustion } from "../../schema/budget.ts";
import { compileLeniently } from "../../schema/mod.ts";
import { wordsOf } from "../names.ts";
import { isPlainText } from "../rules/near-keys.ts";
import { Slot } from "../slot.ts";
import { decodeValue, type Decoding } from "./mod.ts";

/** A path, a glob, a UUID or a date. Any other bare word may be the name of a variable. */
const NO_VARIABLE =
  /^[*~]|^\/.*[^/]{3}$|^\.\.?\/|\/.*\.\w+$|^[\da-f]{8}-[\da-f-]{27}$|^\d{4}-\d\d-\d\d$/i;

/** Whether a list or a text can only be the value of the one required key. */
function isValueOf(bare: Json, member: Slot, root: Slot, readOnly: boolean): boolean {
  if (!member.isTyped) return false;
  if (Array.isArray(bare)) {
    // Objects with the tool's own keys may be several calls, and other items may be positional
    // arguments.
    const isCall = (item: Json) =>
      isJsonObject(item)
        ? Object.keys(item).some((key) => root.declared.has(key) || key === "arguments")
        : root.declared.size > 1;
    return member.takes("array") && !bare.some(isCall);
  }
  // Bare text may be cut off, or be only a remark, so it is used only for a read.
  if (!readOnly || typeof bare !== "string" || !member.takes("string")) return false;
  const fitsKey = /^(?:q|query|question)$/.test(root.required[0]) ||
    /^\S*\w[./]\w\S*$/.test(bare.slice(0, 300));
  return fitsKey && isPlainText(bare, root.declared) && !/[{[\n]|^(?:I|Let me)\b/.test(bare);
}

function decodeBeside(root: Slot, given: Json, readOnly: boolean, maxDepth: number): Decoding {
  const budget = new Budget(given);
  const decoded = decodeValue(given, maxDepth, (key, bare) => {
    const slot = root.property(key, budget);
    const isPath = wordsOf(key).includes("path") && bare.includes("/");
    return slot.choices?.includes(bare) ??
      (slot.isTyped && slot.takes("string") && (isPath || NO_VARIABLE.test(bare)));
  });
  if (decoded.ok || decoded.bare === undefined || root.required.length !== 1) return decoded;
  const [key] = root.required;
  if (!isValueOf(decoded.bare, root.property(key, budget), root, readOnly)) return decoded;
  const description = "Gave a bare value to the only required key";
  const lossy = typeof decoded.bare === "string";
  return {
    ok: true,
    arguments: { [key]: decoded.bare },
    fixes: [{ rule: "bare-value", path: "", description, lossy, fixed_by: "rule" }],
  };
}

export function decodeBySchema(
  given: Json,
  schema: Json | undefined,
  readOnly: boolean,
  maxDepth: number,
): Decoding {
  const decoded = decodeValue(given, maxDepth);
  const compiled = decoded.ok || !schema ? undefined : compileLeniently(schema);
  if (!compiled?.ok) return decoded;
  try {
    const root = Slot.of([compiled.schema.root], new Budget(given));
    return decodeBeside(root, given, readOnly, maxDepth);
  } catch (error) {
    if (isExhaustion(error)) return decoded;
    throw error;
  }
}
