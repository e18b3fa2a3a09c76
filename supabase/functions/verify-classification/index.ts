import { createClassificationHandler } from "../../../shared/classification/handler.ts";
import { createRuntime } from "../../../shared/runtime/runtime.ts";

Deno.serve(createClassificationHandler(createRuntime(Deno.env.toObject())));
