// The notes server on TypeScript SDK v2. It refuses every revision before 2026-07-28.

import { createServer } from "node:http";
import { Readable } from "node:stream";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { listen, registerNotes } from "./notes-tools.mjs";

const handler = createMcpHandler(
  () => registerNotes(new McpServer({ name: "notes", version: "1.0.0" })),
  { legacy: "reject" },
);

listen(createServer(async (request, response) => {
  const { method, headers, url } = request;
  const body = method === "POST" ? Readable.toWeb(request) : undefined;
  const answer = await handler.fetch(
    new Request(`http://${headers.host}${url}`, { method, headers, body, duplex: "half" }),
  );
  response.writeHead(answer.status, Object.fromEntries(answer.headers));
  for await (const chunk of answer.body ?? []) response.write(chunk);
  response.end();
}));
