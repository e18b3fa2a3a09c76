import assert from "node:assert/strict";
import { parseSettings } from "../../../shared/runtime/settings.ts";

const base = { SUPABASE_URL: "http://127.0.0.1", SUPABASE_SERVICE_ROLE_KEY: "legacy" };

Deno.test("key maps and legacy keys both count, and the default key is the function's own", () => {
  const settings = parseSettings({ ...base, SUPABASE_SECRET_KEYS: '{"jobs":"b","default":"a"}' });
  assert.deepEqual(settings.secretKeys, ["a", "b", "legacy"]);
});

Deno.test("either model setting turns the model on, and a blank one does not", () => {
  assert.equal(parseSettings({ ...base, OPENAI_API_KEY: " " }).model, null);
  assert.equal(parseSettings({ ...base, OPENAI_API_KEY: "k" }).model?.repairModel, "gpt-6-luna");
  const local = { ...base, OPENAI_BASE_URL: "http://127.0.0.1/v1", MULLIGAN_MODEL: "m" };
  assert.equal(parseSettings(local).model?.repairModel, "m");
});

Deno.test("a bad setting is named, without its value", () => {
  const bad = {
    MULLIGAN_SEND_TIMEOUT_MS: "30s",
    MULLIGAN_MODEL_OPTIONS: "{s3cr3t",
    OPENAI_BASE_URL: "s3cr3t",
    MULLIGAN_MAX_NESTING: "0",
  };
  for (const [name, value] of Object.entries(bad)) {
    assert.throws(
      () => parseSettings({ ...base, [name]: value }),
      ({ message }: Error) => message.includes(name) && !message.includes("s3cr3t"),
    );
  }
});
