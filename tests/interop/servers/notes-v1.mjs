// The notes server on TypeScript SDK v1: Streamable HTTP with sessions at /mcp, the old SSE at /sse.

import { createServer } from "node:http";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { listen, registerNotes } from "./notes-tools.mjs";

const sessions = new Map();

function serve(transport) {
  return registerNotes(new McpServer({ name: "notes", version: "1.0.0" })).connect(transport);
}

listen(createServer(async (request, response) => {
  const { pathname, searchParams } = new URL(request.url, "http://localhost");
  const sessionId = request.headers["mcp-session-id"] ?? searchParams.get("sessionId");
  const session = sessions.get(sessionId);
  if (sessionId && !session) return response.writeHead(404).end("Session not found");
  if (pathname === "/messages") return session.handlePostMessage(request, response);
  if (pathname === "/sse") {
    if (request.method !== "GET") return response.writeHead(405).end();
    const transport = new SSEServerTransport("/messages", response);
    sessions.set(transport.sessionId, transport);
    return serve(transport);
  }
  if (session) return session.handleRequest(request, response);
  const transport = new StreamableHTTPServerTransport({
    sessionIdGenerator: () => crypto.randomUUID(),
    onsessioninitialized: (id) => sessions.set(id, transport),
  });
  await serve(transport);
  await transport.handleRequest(request, response);
}));
