/** @jsxImportSource preact */
/** What is known of whether a server works, and the buttons that test it and reset its breaker. */

import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { placeInFile } from "../../shared/store/file-servers.ts";
import type { Breaker, Server } from "../data/configuration.ts";
import type { FailingServer } from "../data/incidents.ts";
import { resetBreaker, type ServerTest, testServer } from "../data/servers.ts";
import { useSession } from "../data/session.ts";
import { parseTime, plural } from "../format.ts";
import { ActionButton, ActionError } from "../ui/action.tsx";
import { type Cell, useCell } from "../ui/kept.ts";
import { type Action, reloadAll, useAction } from "../ui/load.tsx";
import { Badge, When } from "../ui/parts.tsx";
import type { Tone } from "../wording.ts";

export interface Health {
  server: Server;
  breaker?: Breaker;
  test?: ServerTest;
  failing?: FailingServer;
}

const RESET_ADVICE = "A test does not close the breaker. Reset it to let calls through now.";

const useTesting = (server: string): Action => useAction(`test of ${server}`);
const useResetting = (server: string): Action => useAction(`reset of ${server}`);

/** The server that was just saved. Its row tests it, once the list has that row. */
const useServerToTest = (): Cell<string | null> => useCell<string | null>("server to test", null);

/** A server may be disabled because it must not get its credential, so only Test contacts it. */
export function useTestAfterSaving(): (saved: Pick<Server, "name" | "enabled">) => void {
  const toTest = useServerToTest();
  return ({ name, enabled }) => enabled && toTest.set(name);
}

function stateOf({ server, breaker, test, failing }: Health): [Tone, string] {
  if (placeInFile(server) === "missing") return ["neutral", "Not in the file"];
  if (!server.enabled) return ["neutral", "Disabled"];
  if (breaker?.open_until) return ["danger", "Breaker open"];
  if (test?.status === "failure" && !test.isDisproved) return ["danger", "Test failed"];
  if (breaker) return ["warning", `${plural(breaker.failures, "failure")} in a row`];
  const hasFailedSinceTest = failing &&
    (!test || parseTime(test.tested_at) < parseTime(failing.last_failure_at));
  if (hasFailedSinceTest) return ["warning", `Last ${plural(failing.failures, "call")} failed`];
  if (!test) return ["neutral", "Not tested"];
  if (test.isDisproved) return ["good", "Working again"];
  if (test.status === "warning") return ["warning", "Needs a look"];
  // A test uses nobody's own account, so it cannot tell whether users' calls work.
  return server.auth === "shared" ? ["good", "Test passed"] : ["info", "Reachable"];
}

export function ServerState(health: Health): VNode {
  const { isBusy } = useTesting(health.server.name);
  const [tone, label] = stateOf(health);
  return isBusy ? <Badge tone="neutral">Testing…</Badge> : <Badge tone={tone}>{label}</Badge>;
}

export function LastTest({ server, test, breaker }: Health): VNode {
  const testing = useTesting(server.name);
  return (
    <>
      <div role="status">
        {test && !test.isDisproved && !testing.isBusy && (
          <p class="detail">
            Tested <When at={test.tested_at} />: {test.message}{" "}
            <strong>{test.fix ?? (breaker?.open_until && RESET_ADVICE)}</strong>
          </p>
        )}
      </div>
      <ActionError action={testing} />
      <ActionError action={useResetting(server.name)} />
    </>
  );
}

export function HealthButtons({ server, server: { name }, breaker }: Health): VNode | null {
  const session = useSession();
  const [testing, resetting] = [useTesting(name), useResetting(name)];
  const toTest = useServerToTest();
  const test = () => testServer(session, name).finally(reloadAll);
  // A test that is still under way is of the server as it was before, so this waits for its end.
  const isDue = toTest.value === name && !testing.isBusy;
  useEffect(() => {
    if (!isDue) return;
    toTest.set(null);
    testing.run(test);
  }, [isDue]);
  if (placeInFile(server) === "missing") return null;
  return (
    <>
      {breaker && (
        <ActionButton
          action={resetting}
          label={`Reset the breaker of ${name}`}
          work={() => resetBreaker(session, name).finally(reloadAll)}
        >
          Reset the breaker
        </ActionButton>
      )}
      <ActionButton action={testing} label={`Test ${name}`} work={test}>Test</ActionButton>
    </>
  );
}
