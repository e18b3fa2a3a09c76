/** @jsxImportSource preact */
/** Signing in, the frame around every page, and which page a URL shows. */

import type { User } from "@supabase/supabase-js";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { countOpenEscalations } from "./data/escalations.ts";
import {
  type Backend,
  openSession,
  type Session,
  SessionContext,
  useSession,
} from "./data/session.ts";
import { countWaiting } from "./data/waiting.ts";
import { type Route, useRoute } from "./routes.ts";
import { MissedErrors } from "./ui/action.tsx";
import { Loaded, REFRESH_MS, useLoad } from "./ui/load.tsx";
import { Empty, Page } from "./ui/parts.tsx";
import { Chat } from "./views/chat.tsx";
import { Connect } from "./views/connect.tsx";
import { Connections } from "./views/connections.tsx";
import { Escalations } from "./views/escalations.tsx";
import { FailedCallsPage, FailurePage } from "./views/failure.tsx";
import { IncidentPage } from "./views/incidents.tsx";
import { Overview } from "./views/overview.tsx";
import { Rules } from "./views/rules.tsx";
import { RunPage } from "./views/run.tsx";
import { Runs } from "./views/runs.tsx";
import { SearchResults } from "./views/search.tsx";
import { Servers } from "./views/servers.tsx";
import { SignIn } from "./views/sign-in.tsx";
import { TryCall } from "./views/try-call.tsx";
import { TryClassification } from "./views/try-classification.tsx";
import { TryTemplate } from "./views/try-template.tsx";
import { Waiting } from "./views/waiting.tsx";
import { Webhooks } from "./views/webhooks.tsx";

interface Section {
  path: string;
  label: string;
  operatorsOnly?: true;
  /** The sections of a group share one entry of the navigation, and have tabs. */
  group?: string;
  /** The path of the section that links here. A section with one has no entry of its own. */
  under?: string;
  /** How many things in it the reader can act on. */
  count?(session: Session): Promise<number>;
  view(route: Route): VNode;
}

const CONNECTIONS = { group: "Connections" } as const;
const SETTINGS = { group: "Settings", operatorsOnly: true } as const;

const SECTIONS: Section[] = [
  { path: "", label: "Overview", view: ({ query }) => <Overview query={query} /> },
  {
    under: "",
    path: "incidents",
    label: "Incident",
    view: ({ id = "" }) => <IncidentPage id={id} />,
  },
  {
    under: "",
    path: "failures",
    label: "Failure",
    view: ({ id = "", query }) => <FailurePage fingerprint={id} query={query} />,
  },
  {
    under: "",
    path: "failed-calls",
    label: "Failed calls",
    view: ({ query }) => <FailedCallsPage query={query} />,
  },
  {
    path: "escalations",
    label: "Escalations",
    count: countOpenEscalations,
    view: ({ id }) => id ? <RunPage key={id} id={id} of="escalation" /> : <Escalations />,
  },
  {
    path: "waiting",
    label: "Waiting",
    count: (session) => countWaiting(session, { needsUser: true, ownOnly: true }),
    view: () => <Waiting />,
  },
  {
    path: "runs",
    label: "Runs",
    view: ({ id, query }) =>
      id
        ? <RunPage key={id} id={id} of="run" />
        : query.q
        ? <SearchResults text={query.q} query={query} />
        : <Runs query={query} />,
  },
  { group: "Try", path: "try", label: "A call", view: () => <TryCall /> },
  { group: "Try", path: "template", label: "A template", view: () => <TryTemplate /> },
  {
    group: "Try",
    path: "classification",
    label: "A classification",
    view: () => <TryClassification />,
  },
  { path: "chat", label: "Chat", view: () => <Chat /> },
  { ...CONNECTIONS, path: "connections", label: "Your accounts", view: () => <Connections /> },
  { ...CONNECTIONS, path: "connect", label: "Connect a client", view: () => <Connect /> },
  { ...SETTINGS, path: "servers", label: "Servers", view: () => <Servers /> },
  { ...SETTINGS, path: "rules", label: "Rules", view: () => <Rules /> },
  { ...SETTINGS, path: "webhooks", label: "Webhooks", view: () => <Webhooks /> },
];

export function App({ backend }: { backend: Backend }): VNode | null {
  // Undefined until the stored session has been read.
  const [user, setUser] = useState<User | null>();
  useEffect(() => {
    const { data } = backend.client.auth.onAuthStateChange((_event, session) =>
      setUser(session?.user ?? null)
    );
    return () => data.subscription.unsubscribe();
  }, [backend]);
  if (user === undefined) return null;
  return user ? <SignedIn key={user.id} backend={backend} user={user} /> : <SignIn {...backend} />;
}

function SignedIn({ backend, user }: { backend: Backend; user: User }): VNode {
  const load = useLoad(() => openSession(backend, user), []);
  if (load.state === "ready") return <Frame session={load.value} />;
  return (
    <main class="gate">
      <Loaded load={load}>{() => null}</Loaded>
      {load.state !== "loading" && <SignOut {...backend} />}
    </main>
  );
}

function SignOut({ client }: Backend): VNode {
  return (
    <button
      type="button"
      class="quiet"
      onClick={() => client.auth.signOut({ scope: "local" })}
    >
      Sign out
    </button>
  );
}

const sharesEntryWith = (one: Section) => (other: Section): boolean =>
  (one.group ?? one.under ?? one.path) === (other.group ?? other.under ?? other.path);

function Count(
  { count, route }: Required<Pick<Section, "count">> & { route: Route },
): VNode | null {
  const session = useSession();
  const load = useLoad(() => count(session), [route.section, route.id], REFRESH_MS);
  return load.state === "ready" && load.value > 0 ? <span class="count">{load.value}</span> : null;
}

function Frame({ session }: { session: Session }): VNode {
  const route = useRoute();
  const allowed = SECTIONS.filter((section) => session.isOperator || !section.operatorsOnly);
  const current = allowed.find(({ path }) => path === route.section);
  const entries = allowed.filter((section) => section === allowed.find(sharesEntryWith(section)));
  const tabs = current?.group ? allowed.filter(sharesEntryWith(current)) : [];
  return (
    <SessionContext.Provider value={session}>
      <div class="frame">
        <header class="sidebar">
          <a class="brand" href="#/">
            <img src="icon.svg" alt="" width="26" height="26" />Mulligan
          </a>
          <nav aria-label="Sections">
            {entries.map((entry) => (
              <a
                key={entry.path}
                href={`#/${entry.path}`}
                aria-current={current && sharesEntryWith(current)(entry) && "page"}
              >
                {entry.group ?? entry.label}
                {entry.count && <Count count={entry.count} route={route} />}
              </a>
            ))}
          </nav>
          <div class="account">
            <span class="who" title={session.email}>{session.email}</span>
            <span class="muted">{session.isOperator ? "Operator" : "Your runs only"}</span>
            <SignOut {...session} />
          </div>
        </header>
        <main>
          <MissedErrors />
          {tabs.length > 0 && (
            <nav class="segments" aria-label={current?.group}>
              {tabs.map(({ path, label }) => (
                <a key={path} href={`#/${path}`} aria-current={path === route.section}>{label}</a>
              ))}
            </nav>
          )}
          {current?.view(route) ?? <NoPage route={route} />}
        </main>
      </div>
    </SessionContext.Provider>
  );
}

function NoPage({ route }: { route: Route }): VNode {
  const exists = SECTIONS.some(({ path }) => path === route.section);
  return (
    <Page title={exists ? "For operators only" : "No such page"}>
      <Empty>
        {exists && "An operator is a user listed in retry_operators. "}
        <a href="#/">Go to the overview</a>
      </Empty>
    </Page>
  );
}
