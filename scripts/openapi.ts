/** Writes docs/openapi.json from the zod schemas that the functions use. */

import { z } from "zod";
import manifest from "../package.json" with { type: "json" };
import * as accounts from "../shared/accounts/schemas.ts";
import { webhookTestAnswerSchema } from "../shared/alerts/schemas.ts";
import { chatAnswerSchema } from "../shared/chat/answer.ts";
import { chatRequestSchema } from "../shared/chat/request.ts";
import { classificationAnswerSchema } from "../shared/classification/answer.ts";
import { sentRequestSchema } from "../shared/classification/request.ts";
import { doctorAnswerSchema, serverTestAnswerSchema } from "../shared/doctor/finding.ts";
import {
  abortAnswerSchema,
  abortRequestSchema,
  inputsAnswerSchema,
  previewAnswerSchema,
  resolveAnswerSchema,
  resolveRequestSchema,
} from "../shared/escalations/schemas.ts";
import { REFUSAL_STATUS } from "../shared/http/refusal.ts";
import { templateAnswerSchema, templateRequestSchema } from "../shared/templates/contract.ts";
import { dryRunAnswerSchema, toolAnswerSchema, toolListSchema } from "../shared/tools/answer.ts";
import { toolRequestSchema } from "../shared/tools/request.ts";
import { inputRequestSchema, runViewSchema, wakeAnswerSchema } from "../shared/waiting/schemas.ts";

const DEFAULT_ID_LENGTH = 255;

const SCHEMAS = {
  ToolRequest: toolRequestSchema(DEFAULT_ID_LENGTH),
  ToolAnswer: toolAnswerSchema,
  DryRunAnswer: dryRunAnswerSchema,
  ToolList: toolListSchema,
  Run: runViewSchema,
  InputRequest: inputRequestSchema,
  WakeAnswer: wakeAnswerSchema,
  WebhookTestAnswer: webhookTestAnswerSchema,
  DoctorAnswer: doctorAnswerSchema,
  ServerTestAnswer: serverTestAnswerSchema,
  ResetAnswer: z.object({ success: z.literal(true) }),
  ChatRequest: chatRequestSchema(DEFAULT_ID_LENGTH),
  ChatAnswer: chatAnswerSchema,
  ClassificationRequest: sentRequestSchema,
  ClassificationAnswer: classificationAnswerSchema,
  TemplateRequest: templateRequestSchema,
  TemplateAnswer: templateAnswerSchema,
  ResolveRequest: resolveRequestSchema,
  ResolveAnswer: resolveAnswerSchema,
  InputsAnswer: inputsAnswerSchema,
  PreviewAnswer: previewAnswerSchema,
  AbortRequest: abortRequestSchema,
  AbortAnswer: abortAnswerSchema,
  TokenRequest: accounts.tokenRequestSchema,
  TokenAnswer: accounts.tokenAnswerSchema,
  TokenList: accounts.tokenListSchema,
  RevokeAnswer: accounts.revokeAnswerSchema,
  Connection: accounts.connectionSchema,
  ConnectionList: accounts.connectionListSchema,
  KeyRequest: accounts.keyRequestSchema,
  StartRequest: accounts.startRequestSchema,
  StartAnswer: accounts.startAnswerSchema,
  FinishRequest: accounts.finishRequestSchema,
  ForgetAnswer: accounts.forgetAnswerSchema,
  EraseAnswer: accounts.eraseAnswerSchema,
  ResealAnswer: accounts.resealAnswerSchema,
  ClientMetadata: z.looseObject({ client_id: z.string(), redirect_uris: z.array(z.string()) }),
  Refusal: z.object({
    success: z.literal(false),
    code: z.enum(Object.keys(REFUSAL_STATUS)),
    error: z.string(),
  }),
};
type SchemaName = keyof typeof SCHEMAS;

/** The input form leaves objects open, as they must be: later releases may add fields. */
function toJsonSchema(schema: z.ZodType): object {
  const { $schema: _, ...rest } = z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
  return rest;
}

const reference = (name: SchemaName) => ({ $ref: `#/components/schemas/${name}` });
const json = (schema: object) => ({ "application/json": { schema } });

function operation(operationId: string, summary: string, answer: SchemaName, request?: SchemaName) {
  return {
    operationId,
    summary,
    ...request && { requestBody: { required: true, content: json(reference(request)) } },
    responses: {
      200: { description: "The answer, which may be a failure.", content: json(reference(answer)) },
      "4XX": { description: "A refusal; nothing changed.", content: json(reference("Refusal")) },
      "5XX": {
        description: "The service or the model failed.",
        content: json(reference("Refusal")),
      },
    },
  };
}

const idempotencyKey = {
  name: "Idempotency-Key",
  in: "header",
  description: "For 24 hours, a repeat with this key sends nothing that the first request sent.",
  schema: { type: "string", minLength: 1, maxLength: DEFAULT_ID_LENGTH },
};

const id = { name: "id", in: "path", required: true, schema: { type: "string", format: "uuid" } };
const serverName = { name: "server", in: "path", required: true, schema: { type: "string" } };
const usersOnly = { security: [{ user: [] }, { backend: [], actingUser: [] }] };

const query = (name: string, description: string, only?: string) => (
  { name, in: "query", description, schema: { type: "string", ...only && { const: only } } }
);
const rpcMessage = json({ type: ["object", "array"], description: "JSON-RPC, as MCP defines it." });

const ofEscalation = (...given: Parameters<typeof operation>) => (
  { ...operation(...given), parameters: [id] }
);

const escalationPaths = {
  "/escalations/{id}/resolve": {
    post: ofEscalation(
      "resolveEscalation",
      "Resolve an escalation",
      "ResolveAnswer",
      "ResolveRequest",
    ),
  },
  "/escalations/{id}/inputs": {
    get: ofEscalation("readInputs", "Read an escalation's real input", "InputsAnswer"),
  },
  "/escalations/{id}/preview": {
    post: ofEscalation(
      "previewResolution",
      "See what rules would make of a resolution",
      "PreviewAnswer",
      "ResolveRequest",
    ),
  },
  "/escalations/abort": {
    post: operation("abortEscalations", "Close many escalations", "AbortAnswer", "AbortRequest"),
  },
};

const gatewayOperation = {
  operationId: "mcpGateway",
  summary: "Speak MCP, over Streamable HTTP, to the caller's servers",
  security: [{ personalToken: [] }, ...usersOnly.security, { backend: [] }],
  parameters: [
    query("server", "Shows this server alone, with its own names, resources and prompts."),
    query("tools", "Shows only `search_tools` and `call_tool`.", "search"),
    query("schemas", "Lists schemas that describe but do not reject.", "loose"),
    {
      ...idempotencyKey,
      name: "Mulligan-Conversation",
      description: "Limits the write guard's holds to this conversation, and is logged as its id.",
    },
  ],
  requestBody: { required: true, content: rpcMessage },
  responses: {
    200: {
      description: "The reply. It is a stream where it brings progress.",
      content: { ...rpcMessage, "text/event-stream": { schema: { type: "string" } } },
    },
    202: { description: "A notification, or the answer to a question, was taken." },
    401: { description: "No valid token or secret key.", content: json(reference("Refusal")) },
    "4XX": { description: "A JSON-RPC error; nothing was sent.", content: rpcMessage },
    "5XX": {
      description: "The service failed.",
      content: json({ anyOf: [rpcMessage["application/json"].schema, reference("Refusal")] }),
    },
  },
};

const ofUser = (...about: Parameters<typeof operation>) => ({
  ...operation(...about),
  ...usersOnly,
});
const erase = ofUser("eraseData", "Erase all that is held of you", "EraseAnswer");

const accountPaths = {
  "/mcp-accounts/tokens": {
    get: ofUser("listTokens", "List your personal tokens", "TokenList"),
    post: ofUser("createToken", "Make a personal token", "TokenAnswer", "TokenRequest"),
  },
  "/mcp-accounts/tokens/{id}": {
    delete: {
      ...ofUser("revokeToken", "Revoke a personal token", "RevokeAnswer"),
      parameters: [id],
    },
  },
  "/mcp-accounts/connections": {
    get: ofUser("listConnections", "List the servers that need your account", "ConnectionList"),
  },
  "/mcp-accounts/connections/{server}": {
    put: {
      ...ofUser("putKey", "Give your key for a server", "Connection", "KeyRequest"),
      parameters: [serverName],
    },
    delete: {
      ...ofUser("forgetConnection", "Forget and revoke your credential", "ForgetAnswer"),
      parameters: [serverName],
    },
  },
  "/mcp-accounts/connections/{server}/start": {
    post: {
      ...ofUser("startConnection", "Start an OAuth link", "StartAnswer", "StartRequest"),
      parameters: [serverName],
    },
  },
  "/mcp-accounts/connections/{server}/finish": {
    post: {
      ...ofUser("finishConnection", "Finish an OAuth link", "Connection", "FinishRequest"),
      parameters: [serverName],
    },
  },
  "/mcp-accounts/data": {
    delete: {
      ...erase,
      responses: {
        ...erase.responses,
        202: { description: "Some is left.", content: json(reference("EraseAnswer")) },
      },
    },
  },
  "/mcp-accounts/reseal": {
    post: {
      ...operation("reseal", "Move connections to the first encryption key", "ResealAnswer"),
      security: [{ backend: [] }],
    },
  },
  "/mcp-accounts/client-metadata": {
    get: {
      ...operation("getClientMetadata", "Read Mulligan's OAuth client metadata", "ClientMetadata"),
      security: [],
    },
  },
};

export function openApiDocument(): object {
  const toolAnswers = [reference("ToolAnswer"), reference("DryRunAnswer")];
  const execute = operation("executeTool", "Call a tool", "ToolAnswer", "ToolRequest");
  const chat = operation("chat", "Run one turn of a chat", "ChatAnswer", "ChatRequest");
  const stream = { schema: { type: "string", description: "The AI SDK's UI message stream." } };
  return {
    openapi: "3.1.0",
    info: {
      title: "Mulligan",
      version: manifest.version,
      license: { name: "MIT", identifier: "MIT" },
    },
    servers: [{
      url: "{origin}/functions/v1",
      variables: { origin: { default: "http://127.0.0.1:54321" } },
    }],
    security: [...usersOnly.security, { backend: [] }],
    paths: {
      "/mcp-execute": {
        post: {
          ...execute,
          parameters: [idempotencyKey],
          responses: {
            ...execute.responses,
            200: {
              ...execute.responses[200],
              content: json({ anyOf: toolAnswers }),
            },
            202: { description: "A durable run waits.", content: json(reference("ToolAnswer")) },
            400: {
              description:
                "The call stopped and must not be retried, or the request was malformed.",
              content: json({ anyOf: [...toolAnswers, reference("Refusal")] }),
            },
          },
        },
      },
      "/mcp-execute/tools": {
        get: {
          ...operation("listTools", "List the tools that the caller may call", "ToolList"),
          parameters: [
            { name: "server", in: "query", schema: { type: "array", items: { type: "string" } } },
          ],
        },
      },
      "/mcp-gateway": { post: gatewayOperation },
      "/retry-runs/{id}": {
        get: { ...operation("getRun", "Read a run's state and answer", "Run"), parameters: [id] },
      },
      "/retry-runs/{id}/input": {
        post: {
          ...operation("answerRun", "Answer a run's question or approval", "Run", "InputRequest"),
          parameters: [id],
        },
      },
      "/retry-runs/{id}/cancel": {
        post: { ...operation("cancelRun", "Cancel a run that waits", "Run"), parameters: [id] },
      },
      "/retry-runs/wake": {
        post: {
          ...operation("wakeRuns", "Work off what is due", "WakeAnswer"),
          security: [{ backend: [] }],
        },
      },
      "/retry-runs/doctor": {
        post: {
          ...operation("examineProject", "Check what only the functions can see", "DoctorAnswer"),
          security: [{ backend: [] }],
        },
      },
      "/retry-runs/servers/{server}/test": {
        post: {
          ...operation("testServer", "Test a server, as an operator", "ServerTestAnswer"),
          parameters: [serverName],
        },
      },
      "/retry-runs/servers/{server}/breaker": {
        delete: {
          ...operation("resetBreaker", "Reset a server's breaker, as an operator", "ResetAnswer"),
          parameters: [serverName],
        },
      },
      "/retry-runs/webhooks/{id}/test": {
        post: {
          ...operation("testWebhook", "Send a test alert to a webhook", "WebhookTestAnswer"),
          parameters: [id],
        },
      },
      "/chat": {
        post: {
          ...chat,
          parameters: [idempotencyKey],
          responses: {
            ...chat.responses,
            200: {
              ...chat.responses[200],
              content: { ...chat.responses[200].content, "text/event-stream": stream },
            },
          },
        },
      },
      "/verify-classification": {
        post: operation(
          "verifyClassification",
          "Check and correct a document classification",
          "ClassificationAnswer",
          "ClassificationRequest",
        ),
      },
      "/correct-template": {
        post: operation(
          "correctTemplate",
          "Check and correct a mapping template",
          "TemplateAnswer",
          "TemplateRequest",
        ),
      },
      ...escalationPaths,
      ...accountPaths,
    },
    components: {
      securitySchemes: {
        user: { type: "http", scheme: "bearer", bearerFormat: "JWT" },
        personalToken: { type: "http", scheme: "bearer", description: "Only for the gateway." },
        backend: { type: "apiKey", in: "header", name: "apikey", description: "The secret key." },
        actingUser: {
          type: "apiKey",
          in: "header",
          name: "Mulligan-User",
          description: "With the secret key: the id of the user whom the backend acts for.",
        },
      },
      schemas: Object.fromEntries(
        Object.entries(SCHEMAS).map(([name, schema]) => [name, toJsonSchema(schema)]),
      ),
    },
  };
}

if (import.meta.main) {
  const file = new URL("../docs/openapi.json", import.meta.url);
  await Deno.writeTextFile(file, JSON.stringify(openApiDocument(), null, 2) + "\n");
}
