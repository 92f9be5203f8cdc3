import { useState } from "hono/jsx/dom";
import type { JSX } from "hono/jsx/dom/jsx-runtime";
import { Badge } from "./parts.tsx";
import type { State } from "./store.ts";

export interface Entry {
  /** The URL fragment that selects this entry. */
  hash: string;
  name: string;
  namespace: string;
  /** The object's reason if it has one, and otherwise its URL or kind. */
  note: string;
  state: State;
}

const STATES: State[] = ["failing", "waking", "serving", "standby", "asleep"];
const PAGE_SIZE = 100;
const MOVES: Record<string, number> = { ArrowDown: 1, ArrowUp: -1 };

export function List({ entries, selected }: { entries: Entry[]; selected?: string }): JSX.Element {
  const [search, setSearch] = useState("");
  const [only, setOnly] = useState<State | undefined>(undefined);
  const [limit, setLimit] = useState(PAGE_SIZE);
  const found = entries.filter((it) => `${it.namespace}/${it.name} ${it.note}`.toLowerCase().includes(search));
  const shown = found.filter(({ state }) => state === (only ?? state));
  return (
    <div class="list">
      <input
        type="search"
        aria-label="Filter"
        aria-keyshortcuts="/"
        placeholder="Filter by name, URL or reason ( / )"
        onInput={(event: Event) => setSearch((event.target as HTMLInputElement).value.trim().toLowerCase())}
      />
      <div class="states">
        {STATES.map((state) => (
          <button
            type="button"
            class={state}
            aria-pressed={only === state ? "true" : "false"}
            onClick={() => setOnly(only === state ? undefined : state)}
          >
            <b>{found.filter((entry) => entry.state === state).length}</b> {state}
          </button>
        ))}
      </div>
      <ul>
        {shown.slice(0, limit).map(({ hash, name, namespace, note, state }) => (
          <li key={hash}>
            <a
              href={hash}
              aria-current={hash === selected ? "true" : "false"}
              tabindex={hash === shown[0]?.hash ? 0 : -1}
            >
              <span class="name">
                <span class="muted">{namespace}/</span>
                <b>{name}</b>
              </span>
              <Badge state={state} />
              <span class="note muted">{note}</span>
            </a>
          </li>
        ))}
      </ul>
      {shown.length === 0 && entries.length > 0 ? <p class="muted">Nothing matches.</p> : null}
      {shown.length > limit ? (
        <button type="button" onClick={() => setLimit(limit + PAGE_SIZE)}>
          Show more ({shown.length - limit} left)
        </button>
      ) : null}
    </div>
  );
}

/** `/` goes to the filter, and the arrows move on from there. The list is one stop for Tab, however long it is. */
export function onListKey(event: KeyboardEvent): void {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const stops = [...document.querySelectorAll<HTMLElement>(".list input, .list li a")];
  const at = stops.indexOf(event.target as HTMLElement);
  const move = MOVES[event.key];
  const next = event.key === "/" && at !== 0 ? stops[0] : move && at >= 0 ? stops[at + move] : undefined;
  if (!next) return;
  event.preventDefault();
  next.focus();
}
