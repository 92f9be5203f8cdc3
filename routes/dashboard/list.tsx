// What the lists share. The gateway filters and pages them, so the browser never holds more than one page.
import { type Child, useEffect, useState } from "hono/jsx/dom";
import type { JSX } from "hono/jsx/dom/jsx-runtime";
import type { Address } from "./address.ts";
import { withQuery } from "./api.ts";
import { type Poll, usePoll } from "./use-poll.ts";
import { currentVisit } from "./visits.ts";

const TYPING_MS = 150;

export interface ListProps {
  filters: Address["filters"];
  /** Whether the gateway has loaded its configuration. */
  ready: boolean;
}

export interface Page<Item> {
  items: Item[];
  continue?: string;
}

/** Polls one page of a list, and gives the buttons that turn the pages. Another query starts at the first page. */
export function usePages<T extends Page<unknown>>(
  path: string,
  query: Address["filters"],
  intervalMs: number,
): [page: Poll<T>, pager: Child] {
  const first = withQuery(path, query);
  const { turned } = currentVisit();
  const tokens = turned.get(first) ?? [];
  const [, redraw] = useState(tokens);
  const page = usePoll<T>(withQuery(path, { ...query, continue: tokens.at(-1) }), intervalMs);
  const next = page.value?.continue;
  function turn(event: Event, to: string[]): void {
    turned.set(first, to);
    redraw(to);
    (event.target as HTMLElement).closest(".card")?.scrollIntoView();
  }
  const pager = (next || tokens.length > 0) && (
    <div class="pager">
      <button type="button" disabled={tokens.length === 0} onClick={(event) => turn(event, tokens.slice(0, -1))}>
        Previous
      </button>
      <span class="muted">Page {tokens.length + 1}</span>
      <button type="button" disabled={!next} onClick={(event) => next && turn(event, [...new Set([...tokens, next])])}>
        Next
      </button>
    </div>
  );
  return [page, pager];
}

/** Keeps what is typed in the address, without adding to the browser's history. */
export function Filter({
  tab,
  filters,
  hint,
}: {
  tab: string;
  filters: Address["filters"];
  hint: string;
}): JSX.Element {
  const { search = "" } = filters;
  const [typed, setTyped] = useState(search);
  useEffect(() => setTyped((text) => (text.trim() === search ? text : search)), [search]);
  useEffect(() => {
    if (typed.trim() === search) return;
    const timer = setTimeout(
      () => location.replace(withQuery(`#${tab}`, { ...filters, search: typed.trim() })),
      TYPING_MS,
    );
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <input
      type="search"
      aria-label="Filter"
      aria-keyshortcuts="/"
      placeholder={hint}
      value={typed}
      onInput={(event: Event) => setTyped((event.target as HTMLInputElement).value)}
    />
  );
}
