/** Installs the third-party servers outside the checkout, once for each set of pinned versions. */

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { cpSync, existsSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const SOURCES = fileURLToPath(new URL("servers", import.meta.url));

const pins = ["package-lock.json", "requirements.txt", "go/go.sum", "go/main.go"]
  .map((name) => Deno.readTextFileSync(join(SOURCES, name)));
const digest = createHash("sha256").update(pins.join("\n")).digest("hex").slice(0, 16);
const FOLDER = join(tmpdir(), `mulligan-interop-${Deno.uid() ?? "user"}-${digest}`);

export const installed = (path: string): string => join(FOLDER, path);

/** Node 22, which the conformance suite needs. */
export const NODE = installed("node_modules/node/bin/node");

const STEPS = [
  ["npm", "ci", "--no-audit", "--no-fund"],
  ["python3", "-m", "venv", "venv"],
  [installed("venv/bin/pip"), "install", "--quiet", "--requirement", "requirements.txt"],
  ["go", "build", "-C", "go", "-o", "../notes-go"],
];

if (import.meta.main) {
  Deno.mkdirSync(FOLDER, { recursive: true, mode: 0o700 });
  cpSync(SOURCES, FOLDER, { recursive: true });
  if (!existsSync(installed("complete"))) {
    for (const [command, ...args] of STEPS) {
      console.log(`Installing the interop servers: ${command} ${args.join(" ")}`);
      execFileSync(command, args, { cwd: FOLDER, stdio: "inherit" });
    }
    Deno.writeTextFileSync(installed("complete"), "");
  }
}
