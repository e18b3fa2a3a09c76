/** @jsxImportSource preact */
/// <reference lib="dom" />
/// <reference lib="dom.iterable" />

import { render } from "preact";
import { App } from "./app.tsx";
import { type Config, parseConfig } from "./config.ts";
import { connect } from "./data/session.ts";
import { messageOf } from "./format.ts";
import { setAnswerAside } from "./oauth.ts";
import { Notice } from "./ui/parts.tsx";
import { keepFocus, keepScroll } from "./ui/place.ts";
import { ignoreRepeatKeys } from "./ui/repeats.ts";

async function loadConfig(): Promise<Config> {
  const response = await fetch("config.json", { cache: "no-cache" });
  if (!response.ok) throw new Error(`config.json answered HTTP ${response.status}.`);
  return parseConfig(await response.json());
}

function allowConnectionsOnlyTo(url: string): void {
  const policy = document.createElement("meta");
  policy.httpEquiv = "Content-Security-Policy";
  policy.content = `connect-src ${new URL(url).origin}`;
  document.head.append(policy);
}

try {
  setAnswerAside();
  if (!("rawJSON" in JSON)) {
    throw new Error("This browser would round long numbers. Update it, or use another.");
  }
  const config = await loadConfig();
  allowConnectionsOnlyTo(config.url);
  // Before the pages listen, so that a position is read while its page is still there.
  keepScroll();
  keepFocus();
  ignoreRepeatKeys();
  render(<App backend={connect(config)} />, document.body);
} catch (error) {
  render(
    <main class="gate">
      <Notice tone="danger" title="The console cannot start">{messageOf(error)}</Notice>
    </main>,
    document.body,
  );
}
