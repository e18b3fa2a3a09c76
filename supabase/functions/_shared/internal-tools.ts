/**
 * Your own TypeScript tools, served under the server name `internal`. `mcp-execute`, `chat` and
 * `escalations` all register this list, so a call made by one can be resumed by another.
 *
 * An entry, with `defineTool` from the module below and `z` from "zod":
 *
 *     defineTool({
 *       name: "add",
 *       description: "Adds two numbers.",
 *       input: z.object({ a: z.number(), b: z.number() }),
 *       annotations: { readOnlyHint: true },
 *       execute: ({ a, b }, { userId }) => ({ sum: a + b }),
 *     })
 */

import type { InternalTool } from "../../../shared/tools/mod.ts";

export const internalTools: InternalTool[] = [];
