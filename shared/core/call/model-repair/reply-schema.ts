/**
 * The JSON Schemas of a model's replies, to which some servers can hold their model. Pure.
 *
 * A reply's schema must never force a guess. So it has the tool's keys and types, but neither its
 * choices nor its `required`: a model that does not know then stays invalid, and is refused. Nor has
 * it references or patterns, since a server refuses the request over one that it cannot compile.
 *
 * The answer comes last, which ends a constrained reply. Remarks after it doubled a small model's time.
 */

import type { Json, JsonObject } from "../../json/value.ts";
import { compileLeniently } from "../../schema/mod.ts";
import { hasType, type SchemaNode } from "../../schema/node.ts";
import { CLASSES } from "./reply.ts";

const SENTENCE = { type: "string", maxLength: 200 };
const ANY_OBJECT = { type: "object" };
const NO_LIST = { type: ["string", "number", "boolean", "null", "object"] };
/** llama.cpp reads the empty schema as an object, not as any value. */
const ANY_VALUE = { anyOf: [NO_LIST, { type: "array", items: NO_LIST }] };

const closed = (properties: JsonObject): JsonObject => ({
  type: "object",
  properties,
  additionalProperties: false,
});

export const CLASS_REPLY = closed({
  reasoning: SENTENCE,
  suggested_fix: SENTENCE,
  class: { type: "string", enum: [...CLASSES, "unclear"] },
  confidence: { type: "number" },
});

function typeOnly(node: SchemaNode | undefined): Json {
  if (node?.types?.length !== 1) return ANY_VALUE;
  const [type] = node.types;
  return type === "array" ? { type, items: typeOnly(node.items) } : { type };
}

/**
 * Given the choice, a small model fills in every optional key, and the guard then refuses its
 * repair.
 */
function keysInPlay({ properties, required }: SchemaNode, given: JsonObject): JsonObject {
  const strays = Object.keys(given).filter((key) => !properties?.has(key)).map((key) => given[key]);
  const takesStray = ({ choices, typeBits }: SchemaNode): boolean =>
    strays.some((value) => choices?.includes(value) ?? hasType(typeBits, value));
  const inPlay = [...properties ?? []]
    .filter(([key, node]) =>
      required.includes(key) || Object.hasOwn(given, key) || takesStray(node)
    );
  return Object.fromEntries(inPlay.map(([key, node]) => [key, typeOnly(node)]));
}

/** Without a `schema`, the arguments may be any object. */
export function repairReply(schema: Json | undefined, given: JsonObject): JsonObject {
  const compiled = schema === undefined ? undefined : compileLeniently(schema);
  const root = compiled?.ok ? compiled.schema.root : undefined;
  const isPlain = root?.properties?.size && !root.composed && !root.patternProperties;
  return closed({
    suggested_fix: SENTENCE,
    arguments: isPlain ? closed(keysInPlay(root, given)) : ANY_OBJECT,
  });
}
