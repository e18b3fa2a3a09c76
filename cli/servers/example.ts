/** The server that `mulligan start` offers when it is given none. It keeps everything in memory. */

import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";
import type { Handle } from "../stack/listen.ts";

const INBOX = [
  { from: "billing@example.com", subject: "Invoices for March", received: "2026-04-01" },
  { from: "accounts@example.org", subject: "Two overdue invoices", received: "2026-04-09" },
  { from: "office@example.com", subject: "Lunch on Friday", received: "2026-04-10" },
];

function result(value: unknown) {
  return { content: [{ type: "text" as const, text: JSON.stringify(value) }] };
}

export function createExampleServer(): Handle {
  let messagesSent = 0;
  let mailboxReads = 0;

  const handler = createMcpHandler(() => {
    const server = new McpServer({ name: "mulligan-example", version: "1.0.0" });

    server.registerTool("microsoft_outlook_find_emails", {
      description: "Finds emails whose subject or sender contains a text.",
      inputSchema: z.object({
        searchValue: z.string().min(1).describe("The text to look for"),
        limit: z.number().int().min(1).max(50).optional(),
      }),
      annotations: { readOnlyHint: true },
    }, ({ searchValue, limit }) => {
      const found = INBOX.filter(({ from, subject }) =>
        `${from} ${subject}`.toLowerCase().includes(searchValue.toLowerCase())
      );
      return result({ emails: found.slice(0, limit) });
    });

    server.registerTool("twilio_send_sms", {
      description: "Pretends to send a text message.",
      inputSchema: z.object({
        to: z.string().min(1).describe("The recipient's phone number"),
        message_text: z.string().min(1),
      }),
      annotations: { readOnlyHint: false, destructiveHint: false, idempotentHint: false },
    }, (message) => result({ message_number: ++messagesSent, ...message }));

    server.registerTool("get_mailbox_status", {
      description: "Counts the inbox. Two of every three calls fail, to show retries.",
      inputSchema: z.object({}),
      annotations: { readOnlyHint: true },
    }, () => {
      if (++mailboxReads % 3 !== 0) throw new Error("503 Service Unavailable: try again shortly");
      return result({ messages: INBOX.length });
    });

    return server;
  });
  return (request) => handler.fetch(request);
}
