/** @jsxImportSource preact */
/** What the policies and a tool's annotations come to, as the backend reports it. */

import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { listTools } from "../data/functions.ts";
import { useSession } from "../data/session.ts";
import { Loaded, useLoad } from "../ui/load.tsx";
import { Card, Subject } from "../ui/parts.tsx";
import { Table } from "../ui/table.tsx";
import { UnavailableServers } from "../ui/unavailable.tsx";

const MODES = { allow: "Allow", ask: "Ask" };

/** On request only, since listing the tools contacts every server. */
export function EffectivePolicies(): VNode {
  const [isShown, setShown] = useState(false);
  const show = <button type="button" onClick={() => setShown(true)}>List the tools</button>;
  return (
    <Card title="Each tool's policy" hint="A denied tool is not listed." action={!isShown && show}>
      {isShown && <Tools />}
    </Card>
  );
}

function Tools(): VNode {
  const session = useSession();
  const load = useLoad(() => listTools(session), []);
  return (
    <Loaded load={load}>
      {({ tools, unavailable }) => (
        <>
          <UnavailableServers unavailable={unavailable} />
          <Table
            rows={tools}
            first={20}
            empty="No tool is listed."
            columns={[
              {
                label: "Tool",
                role: "main",
                cell: ({ server, name }) => <Subject of={{ server, tool: name }} />,
              },
              { label: "Mode", cell: ({ mode }) => MODES[mode] },
              { label: "Read-only", cell: (tool) => tool.read_only ? "Yes" : "No" },
              { label: "Repeatable", cell: (tool) => tool.repeatable ? "Yes" : "No" },
            ]}
          />
        </>
      )}
    </Loaded>
  );
}
