/** @jsxImportSource preact */
/** What the search box found. A whole id leads straight to its page. */

import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import type { RunList } from "../data/runs.ts";
import { identify, searchRuns } from "../data/search.ts";
import { type Session, useSession } from "../data/session.ts";
import { href, type Query } from "../routes.ts";
import { Loaded, useLoad } from "../ui/load.tsx";
import { Page } from "../ui/parts.tsx";
import { PageOfRuns } from "./runs.tsx";
import { SearchBox } from "./search-box.tsx";

const NOTHING = "No run matches. Give a conversation or an email address whole, and at least " +
  "eight characters from the start of a run's or an escalation's id.";

/** An id that was copied from JSON or a log line, with the punctuation around it. */
const PASTED_ID = /^[^\w]*([\da-f][\da-f-]{6,}[\da-f])[^\w]*$/i;
const FINGERPRINT = /^[\da-f]{64}$/i;

/** A string is the URL to go to. */
async function find(session: Session, text: string, from: Query): Promise<RunList | string> {
  const id = PASTED_ID.exec(text)?.[1] ?? text;
  const kind = await identify(session, id);
  if (kind === "user") return href("runs", { user: id });
  if (kind) return href(`${kind}s/${id}`);
  const found = await searchRuns(session, text, from);
  if (found.runs.length > 0) return found;
  if (FINGERPRINT.test(id)) return href("runs", { fingerprint: id.toLowerCase() });
  return id === text ? found : searchRuns(session, id, from);
}

/** Replaces the search in the history, or Back would come here and leave again. */
function Redirect({ to }: { to: string }): null {
  useEffect(() => location.replace(to), [to]);
  return null;
}

export function SearchResults({ text, query }: { text: string; query: Query }): VNode {
  const session = useSession();
  const load = useLoad(() => find(session, text, query), [query]);
  return (
    <Page title="Search" action={<a class="button" href={href("runs")}>All runs</a>}>
      <SearchBox text={text} />
      <Loaded load={load}>
        {(found) =>
          typeof found === "string"
            ? <Redirect to={found} />
            : <PageOfRuns list={found} query={query} empty={NOTHING} />}
      </Loaded>
    </Page>
  );
}
