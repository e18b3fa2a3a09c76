import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseConfig } from "../../console/config.ts";

const path = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));
const url = "http://127.0.0.1:54321";
const legacyKey = (role: string) => `e30.${btoa(JSON.stringify({ role }))}.signature`;

async function build(key: string) {
  const cwd = await Deno.makeTempDir();
  const script = ["run", "-A", "--config", path("../../deno.json"), path("../../console/build.ts")];
  const { success, stderr } = await new Deno.Command(Deno.execPath(), {
    args: [...script, "--url", `${url}/`, "--publishable-key", key, "--out", "."],
    cwd,
  }).output();
  return {
    success,
    stderr: new TextDecoder().decode(stderr),
    files: readdirSync(cwd).sort(),
    read: (file: string) => Deno.readTextFileSync(join(cwd, file)),
    [Symbol.dispose]: () => Deno.removeSync(cwd, { recursive: true }),
  };
}

Deno.test("the console builds for a static host from any directory", async () => {
  using built = await build("sb_publishable_abc");
  assert.ok(built.success, built.stderr);
  assert.deepEqual(built.files, [
    "config.json",
    "console.css",
    "console.js",
    "icon.svg",
    "index.html",
  ]);
  assert.deepEqual(JSON.parse(built.read("config.json")), {
    url,
    publishable_key: "sb_publishable_abc",
  });
});

Deno.test("a build with a secret key writes nothing, and does not echo the key", async () => {
  using built = await build("sb_secret_abc");
  assert.deepEqual([built.success, built.files], [false, []]);
  assert.match(built.stderr, /secret key/);
  assert.doesNotMatch(built.stderr, /sb_secret_abc/);
});

Deno.test("the console takes only a key that may be public, and a plain URL", () => {
  const anon = { url, publishable_key: legacyKey("anon") };
  assert.deepEqual(parseConfig(anon), anon);
  assert.throws(
    () => parseConfig({ url, publishable_key: legacyKey("service_role") }),
    /secret key/,
  );
  assert.throws(() => parseConfig({ url, publishable_key: legacyKey("authenticated") }), /must be/);
  assert.throws(() => parseConfig({ url }), /missing/);
  assert.throws(() => parseConfig({ ...anon, url: "127.0.0.1:54321" }), /URL must be/);
  assert.throws(() => parseConfig({ ...anon, url: "http://me:pw@127.0.0.1" }), /password/);
});
