/** URLs live in the hash, so that a static host needs no rewrite rules. */

import { useEffect, useState } from "preact/hooks";

export type Query = Record<string, string | undefined>;

export interface Route {
  section: string;
  id?: string;
  query: Query;
}

function parseRoute(hash: string): Route {
  const [path, ...search] = hash.replace(/^#\/?/, "").split("?");
  const [section, id] = path.split("/");
  return { section, id, query: Object.fromEntries(new URLSearchParams(search.join("?"))) };
}

export function href(path: string, query: Record<string, string | null | undefined> = {}): string {
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) if (value) search.set(name, value);
  return `#/${path}${search.size > 0 ? `?${search}` : ""}`;
}

export function useRoute(): Route {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = () => setHash(location.hash);
    follow();
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return parseRoute(hash);
}
