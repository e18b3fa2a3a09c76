import { createRuntime } from "../../../shared/runtime/runtime.ts";
import { createTemplateHandler } from "../../../shared/templates/handler.ts";

Deno.serve(createTemplateHandler(createRuntime(Deno.env.toObject())));
