// The tools of the notes server, which notes.py and go/main.go have too. Each effect is a line in
// the file NOTES_FILE, so a test sees what really ran.

import { appendFileSync } from "node:fs";
import process from "node:process";
import { z } from "zod";

function record(effect) {
  appendFileSync(process.env.NOTES_FILE, `${JSON.stringify(effect)}\n`);
  return { content: [{ type: "text", text: "Saved" }] };
}

export function registerNotes(server) {
  const titled = z.object({ title: z.string() });
  server.registerTool("add_note", {
    inputSchema: titled.extend({
      priority: z.number().int(),
      tags: z.array(z.string()),
      pinned: z.boolean(),
    }),
  }, record);
  server.registerTool("archive_note", {
    description: "Does its work, then returns what its output schema forbids",
    inputSchema: titled,
    outputSchema: z.object({ id: z.number() }),
  }, (note) => ({ ...record(note), structuredContent: { id: "none" } }));
  server.registerTool("publish_note", {
    description: "Does its work, then fails to parse an API's answer",
    inputSchema: titled,
  }, (note) => {
    record(note);
    z.object({ url: z.string() }).parse({});
  });
  return server;
}

export function listen(server) {
  server.listen(Number(process.env.PORT), "127.0.0.1");
}
