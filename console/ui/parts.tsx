/** @jsxImportSource preact */
/** The small pieces that pages are made of. Whatever they are given is rendered as text. */

import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { emailOf } from "../data/emails.ts";
import { useSession } from "../data/session.ts";
import { age, dueIn, parseTime, shortId } from "../format.ts";
import { KINDS, STATUSES, type Tone } from "../wording.ts";

interface Titled {
  title: string;
  hint?: ComponentChildren;
  action?: ComponentChildren;
  children?: ComponentChildren;
}

export function Page({ title, hint, action, children }: Titled): VNode {
  const heading = useRef<HTMLHeadingElement>(null);
  // No document loads between pages, so the keyboard and a screen reader are moved by hand.
  useEffect(() => {
    document.title = `${title} · Mulligan`;
    heading.current?.focus({ preventScroll: true });
  }, [title]);
  return (
    <>
      <div class="page-head">
        <div>
          <h1 ref={heading} tabIndex={-1}>{title}</h1>
          {hint && <p class="muted">{hint}</p>}
        </div>
        {action}
      </div>
      {children}
    </>
  );
}

export function Card({ title, hint, action, children }: Titled): VNode {
  return (
    <section class="card">
      <div class="card-head">
        <div>
          <h2>{title}</h2>
          {hint && <p class="muted">{hint}</p>}
        </div>
        {action}
      </div>
      {children}
    </section>
  );
}

export function Notice({ tone, title, action, children }: Titled & { tone: Tone }): VNode {
  return (
    <div class={`notice ${tone}`} role={tone === "danger" ? "alert" : "status"}>
      <div>
        <strong>{title}</strong>
        {children && <div>{children}</div>}
      </div>
      {action}
    </div>
  );
}

export function Empty({ children }: { children: ComponentChildren }): VNode {
  return <p class="empty">{children}</p>;
}

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Status({ status }: { status: string }): VNode {
  return <Badge tone={STATUSES[status].tone}>{STATUSES[status].label}</Badge>;
}

export function When({ at, say = age }: { at: string; say?: typeof age }): VNode {
  const time = parseTime(at);
  return (
    <time dateTime={time.toISOString()} title={time.toLocaleString()}>{say(time, Date.now())}</time>
  );
}

export function Due({ at }: { at: string }): VNode {
  return <When at={at} say={dueIn} />;
}

/** A null id is a backend. An operator sees other users' email addresses. */
export function Who({ id }: { id: string | null }): VNode {
  const session = useSession();
  const [known, setKnown] = useState<{ id: string; email?: string }>();
  useEffect(() => {
    if (id === null || id === session.userId || !session.isOperator) return;
    // If the request fails, the end of the id still tells users apart.
    emailOf(session, id).then((email) => setKnown({ id, email }), () => {});
  }, [id]);
  if (id === null) return <span>A backend</span>;
  const other = (known?.id === id && known.email) || `User ${shortId(id)}`;
  return <span class="caller" title={id}>{id === session.userId ? "You" : other}</span>;
}

interface Named {
  kind?: string;
  server: string | null;
  tool: string | null;
}

export function subjectName({ kind = "", tool }: Named): string {
  return tool ?? KINDS[kind];
}

export function Subject({ of }: { of: Named }): VNode {
  return (
    <span class="subject">
      {of.server && <span class="muted">{`${of.server} / `}</span>}
      {subjectName(of)}
    </span>
  );
}

/** Entries without a value are left out. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }): VNode {
  return (
    <dl class="facts">
      {Object.entries(facts).filter(([, value]) => value).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
