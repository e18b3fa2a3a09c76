/** `POST /functions/v1/correct-template`. */

import { readJsonObject } from "../http/body.ts";
import { createHandler, type Handler } from "../http/handler.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { correctTemplate } from "./correct.ts";
import { readJob } from "./job.ts";

export function createTemplateHandler(runtime: Runtime): Handler {
  const { settings } = runtime;
  return createHandler(runtime, [{
    method: "POST",
    path: /^$/,
    async handle(request, context) {
      const job = readJob(await readJsonObject(request, settings), settings.maxTemplateRows);
      return Response.json(await correctTemplate(context, job));
    },
  }]);
}
