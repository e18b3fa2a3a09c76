import { createRuntime } from "../../../shared/runtime/runtime.ts";
import { createMcpExecuteHandler } from "../../../shared/tools/handler.ts";
import { internalTools } from "../_shared/internal-tools.ts";

Deno.serve(createMcpExecuteHandler(createRuntime(Deno.env.toObject()), internalTools));
