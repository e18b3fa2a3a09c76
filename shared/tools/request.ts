import { z } from "zod";
import { isJsonObject, type Json, type JsonObject } from "../core/json/value.ts";
import { asksForTrial } from "../core/repair/mod.ts";
import { parseFields } from "../http/body.ts";
import { identifier } from "../http/fields.ts";
import { Refusal } from "../http/refusal.ts";
import type { Payload } from "../store/escalations.ts";

const toolArguments = z.custom<JsonObject | string>(
  (value) => isJsonObject(value) || typeof value === "string",
  "expected an object, or the model's raw text",
).meta({ type: ["object", "string"], description: "An object, or the model's raw text." });

/** SDKs in typed languages write an absent field as null. */
const optional = <Schema extends z.ZodType>(schema: Schema) =>
  schema.nullish().transform((value) => value ?? undefined).optional();

export const toolRequestSchema = (maxIdLength: number) =>
  z.object({
    server: identifier(maxIdLength).describe("The name of a registered server, or `internal`."),
    tool: identifier(maxIdLength),
    arguments: toolArguments.default({}),
    retry: z.boolean().default(false)
      .describe("True repairs and retries. False sends once, as given, and classifies."),
    durable: optional(z.boolean())
      .describe("True implies `retry`, and lets the run wait where it cannot end at once."),
    dry_run: optional(z.boolean())
      .describe("True answers with what rules would send, and sends nothing."),
    context: optional(z.string()).describe("What the user asked for, for a model's repair."),
    conversation_id: optional(identifier(maxIdLength)),
  });

export type ToolRequest = z.output<ReturnType<typeof toolRequestSchema>>;

/** An escalated call as it was last tried, or with a person's arguments in place of `replaced`. */
export function resumedRequest(
  stored: Payload,
  input: Json | undefined,
): { request: ToolRequest; replaced?: Json } {
  const last = { ...stored.request as object, ...stored.state as object } as ToolRequest;
  if (input === undefined) return { request: last };
  const { input: args } = parseFields(z.object({ input: toolArguments }), { input });
  return { request: { ...last, arguments: args }, replaced: last.arguments };
}

/** A switch inside these is the tool's own. */
const DATA_FIELDS = ["arguments", "input"];

/** Ignored, a field that asks for a trial would have its request carried out for real. */
export function refuseTrialFields(body: JsonObject, known?: string): void {
  const field = Object.keys(body)
    .find((key) => key !== known && !DATA_FIELDS.includes(key) && asksForTrial(key, body[key]));
  if (field === undefined) return;
  const advice = known ? `use "${known}": true` : "this route has none";
  const name = JSON.stringify(field.slice(0, 100));
  throw new Refusal("bad_request", `The field ${name} asks for a trial run; ${advice}.`);
}
