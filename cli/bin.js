#!/usr/bin/env node
// Runs main.ts on the pinned Deno, which npm fetches if need be, so that Node is all one needs.

import { spawn, spawnSync } from "node:child_process";
import { constants } from "node:os";
import process from "node:process";
import { fileURLToPath } from "node:url";

const DENO_VERSION = "2.9.6";

const inPackage = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

function findDeno() {
  const onPath = spawnSync("deno", ["--version"], { encoding: "utf8" });
  if (onPath.stdout?.startsWith(`deno ${DENO_VERSION} `)) return "deno";
  // Asking for the binary's path keeps npx from standing between us and the signals that we send.
  const fetched = spawnSync(
    `npx --yes --prefer-offline --package deno@${DENO_VERSION} deno eval --no-config -p "Deno.execPath()"`,
    { shell: true, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] },
  );
  if (fetched.status === 0) return fetched.stdout.trim().split("\n").pop();
  console.error(`mulligan: npx could not fetch deno@${DENO_VERSION}, which Mulligan runs on.`);
  process.exit(1);
}

const flags = ["--allow-all", "--quiet", "--unstable-no-legacy-abort"];
const deno = spawn(
  findDeno(),
  ["run", ...flags, "--config", inPackage("deno.json"), inPackage("cli/main.ts")]
    .concat(process.argv.slice(2)),
  {
    // Deno stops when this pipe closes, however this process ends.
    stdio: ["pipe", "inherit", "inherit"],
    env: { ...process.env, MULLIGAN_LAUNCHER: "1", DENO_NO_UPDATE_CHECK: "1" },
  },
);
deno.on("exit", (code, signal) => process.exit(code ?? 128 + constants.signals[signal]));
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => deno.kill(signal));

// npm passes a signal only to the shell that it started, which dies and leaves this process behind.
if (process.env.npm_lifecycle_event) {
  const parent = process.ppid;
  setInterval(() => process.ppid === parent || deno.kill("SIGTERM"), 200);
}
