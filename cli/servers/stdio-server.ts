/** Keeps a stdio server running: starts it, shakes hands, and starts it again after a crash. */

import manifest from "../../package.json" with { type: "json" };
import { messageOf } from "../errors.ts";
import { Child } from "./child.ts";
import type { Command } from "./file.ts";
import { readEnvelope } from "./json-rpc.ts";

export type Startup =
  /** `greeting` is its reply to `initialize`; a server of the stateless protocol has none. */
  | { kind: "ready"; child: Child; greeting: string | undefined }
  | { kind: "failed"; cause: string; at: number };

/** Long, because a first `npx` or `uvx` downloads the server. */
const HANDSHAKE_TIMEOUT_MS = 120_000;
/** How long a failed start stands before a request may try another. */
export const RESTART_DELAY_MS = 2_000;

const clientInfo = { name: "mulligan", version: manifest.version };
const INITIALIZE = {
  method: "initialize",
  params: { protocolVersion: "2025-11-25", capabilities: {}, clientInfo },
};
const DISCOVER = {
  method: "server/discover",
  params: {
    _meta: {
      "io.modelcontextprotocol/protocolVersion": "2026-07-28",
      "io.modelcontextprotocol/clientCapabilities": {},
      "io.modelcontextprotocol/clientInfo": clientInfo,
    },
  },
};

/** `initialize` goes first: some older servers exit on any other opening, newer ones only refuse. */
async function shakeHands(child: Child): Promise<string | undefined> {
  const deadline = AbortSignal.timeout(HANDSHAKE_TIMEOUT_MS);
  const ask = async (request: object) => {
    const message = JSON.stringify({ jsonrpc: "2.0", id: 0, ...request });
    const outcome = await child.request(message, deadline);
    if (outcome.kind === "answered") return outcome.reply;
    if (deadline.aborted) throw new Error("it did not answer the MCP handshake in two minutes");
    await child.stop();
    throw new Error(await child.ended);
  };
  const greeting = await ask(INITIALIZE);
  const refusal = readEnvelope(greeting)?.error;
  if (!refusal) {
    child.notify("notifications/initialized");
    return greeting;
  }
  if (!readEnvelope(await ask(DISCOVER))?.error) return undefined;
  throw new Error(`it refused the MCP handshake: ${refusal.message}`);
}

export class StdioServer implements AsyncDisposable {
  #startup: Promise<Startup> | undefined;
  #child: Child | undefined;
  #stopped = false;

  constructor(
    readonly name: string,
    private readonly command: Command,
    private readonly warn: (message: string) => void,
  ) {}

  /** The running server. Callers that find it down share one attempt to start it. */
  async running(): Promise<Startup> {
    const known = this.#startup ??= this.#start();
    const startup = await known;
    const stands = startup.kind === "ready"
      ? startup.child.alive
      : Date.now() - startup.at < RESTART_DELAY_MS;
    if (stands) return startup;
    if (this.#startup === known) this.#startup = this.#start();
    return this.#startup;
  }

  async #start(): Promise<Startup> {
    let child: Child | undefined;
    try {
      if (this.#stopped) throw new Error("Mulligan is stopping");
      const started = child = this.#child = new Child(this.command);
      const greeting = await shakeHands(started);
      started.ended.then((cause) => this.#report("stopped", cause, started));
      return { kind: "ready", child: started, greeting };
    } catch (error) {
      await child?.stop();
      this.#report("did not start", messageOf(error), child);
      return { kind: "failed", cause: messageOf(error), at: Date.now() };
    }
  }

  #report(event: string, cause: string, child: Child | undefined): void {
    if (this.#stopped) return;
    const output = child?.output.trim().replace(/^(?=.)/gm, "    ");
    const printed = output ? ` It printed:\n${output}` : "";
    this.warn(`Server "${this.name}" ${event}: ${cause}.${printed}`);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#stopped = true;
    await this.#child?.stop();
  }
}
