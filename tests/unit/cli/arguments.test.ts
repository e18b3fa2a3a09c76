import assert from "node:assert/strict";
import { parseInvocation } from "../../../cli/arguments.ts";

const parse = (line) => parseInvocation(line.split(" "), "/typed/here");

Deno.test("paths resolve against the folder where the command was typed", () => {
  const { options } = parse("start --data=../d --servers mcp.json --port 0 --json");
  assert.deepEqual(options, {
    port: 0,
    dataFolder: "/typed/d",
    serversFile: "/typed/here/mcp.json",
    databaseUrl: undefined,
    json: true,
    userFolder: "/typed/here",
  });
  assert.equal(parse("start").options.port, 54321);
  assert.deepEqual(parse("install"), { command: "install", folder: "/typed/here" });
});

Deno.test("--help and --version win over a command", () => {
  assert.equal(parse("start --help").command, "help");
  assert.equal(parse("install -v").command, "version");
});

Deno.test("a mistake on the command line is named", () => {
  for (
    const [line, cause] of [
      ["start --port 70000", /from 0 to 65535, not "70000"/],
      ["start --port", /--port.*missing/],
      ["start --data=", /--data needs a value/],
      ["start --server x", /Unknown option '--server'/],
      ["start 8080", /npm start -- --port/],
      ["strat", /no command "strat"/],
      ["install --json", /no --json option/],
      ["install a b", /one folder/],
    ]
  ) assert.throws(() => parse(line), cause);
});
