/** State that outlives its page, so that following a link loses neither an input nor a result. */

import { useContext, useLayoutEffect, useState } from "preact/hooks";
import { SessionContext } from "../data/session.ts";

/** `set` works after its page was left, since that is when an answer may arrive. */
export interface Cell<Value> {
  value: Value;
  set(value: Value): void;
  /** One for each component that shows it now. */
  watchers: Set<() => void>;
}

const cells = new Map<string, Cell<unknown>>();

function newCell<Value>(value: Value): Cell<Value> {
  const cell: Cell<Value> = {
    value,
    watchers: new Set(),
    set(next) {
      cell.value = next;
      cell.watchers.forEach((show) => show());
    },
  };
  return cell;
}

/** In memory only, and each user has their own. `initial` counts only the first time. */
export function cellOf<Value>(
  userId: string | undefined,
  name: string,
  initial: Value,
): Cell<Value> {
  const key = `${userId} ${name}`;
  if (!cells.has(key)) cells.set(key, newCell(initial));
  return cells.get(key) as Cell<Value>;
}

/**
 * Forgets a user's cells: all of them, or those whose names have this ending. Work that is still
 * under way holds the old cells, so its answer brings nothing back.
 */
export function forgetCells(userId: string | undefined, ending = ""): void {
  for (const [key, cell] of cells) {
    if (!key.startsWith(`${userId} `) || !key.endsWith(ending)) continue;
    cells.delete(key);
    cell.watchers.forEach((show) => show());
  }
}

/** Renders again when the cell is set. One without a name ends with its component. */
export function useCell<Value>(name: string | undefined, initial: Value): Cell<Value> {
  const userId = useContext(SessionContext)?.userId;
  const [own] = useState(() => newCell(initial));
  const cell = name === undefined ? own : cellOf(userId, name, initial);
  const [, setRenders] = useState(0);
  // A later effect could miss a value that arrives just as the page opens.
  useLayoutEffect(() => {
    const show = () => setRenders((renders) => renders + 1);
    cell.watchers.add(show);
    return () => void cell.watchers.delete(show);
  }, [cell]);
  return cell;
}

/** As `useState`, shared by all that give the same name. */
export function useKept<Value>(name: string, initial: Value): [Value, (value: Value) => void] {
  const { value, set } = useCell(name, initial);
  return [value, set];
}

type Kept<State> = [state: State, change: (changes: Partial<State>) => void];

let statesMade = 0;

/** Makes a hook for a page's whole draft. */
export function keptState<State extends object>(initial: State): () => Kept<State> {
  const name = `state ${statesMade++}`;
  return function useKeptState() {
    const cell = useCell(name, initial);
    return [cell.value, (changes) => cell.set({ ...cell.value, ...changes })];
  };
}

/** One showing of a dialog, from its button until it is saved or cancelled. */
export interface Opening<Row> {
  /** As it was then, so that a later change by someone else is noticed. Absent for a new row. */
  row?: Row;
  /** What its fields and its error are kept under. */
  name: string;
  close(): void;
}

let openingsMade = 0;

/** A dialog that was open when its page was left is open again on return. */
export function useOpening<Row>(dialog: string): [Opening<Row> | null, (row?: Row) => void] {
  const userId = useContext(SessionContext)?.userId;
  const cell = useCell<Opening<Row> | null>(`dialog ${dialog}`, null);
  function open(row?: Row): void {
    const name = `opening ${openingsMade++}`;
    function close(): void {
      // A slow save may end when the dialog has been opened for another row.
      if (cell.value?.name === name) cell.set(null);
      forgetCells(userId, name);
    }
    cell.set({ row, name, close });
  }
  return [cell.value, open];
}
