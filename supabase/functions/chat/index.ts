import { createChatHandler } from "../../../shared/chat/handler.ts";
import { createRuntime } from "../../../shared/runtime/runtime.ts";
import { internalTools } from "../_shared/internal-tools.ts";

Deno.serve(createChatHandler(createRuntime(Deno.env.toObject()), internalTools));
