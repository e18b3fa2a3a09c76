import { createEscalationsHandler } from "../../../shared/escalations/handler.ts";
import { createRuntime } from "../../../shared/runtime/runtime.ts";
import { internalTools } from "../_shared/internal-tools.ts";

Deno.serve(createEscalationsHandler(createRuntime(Deno.env.toObject()), internalTools));
