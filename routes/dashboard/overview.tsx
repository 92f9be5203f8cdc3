import type { JSX } from "hono/jsx/dom/jsx-runtime";
import { FOLLOWER_NOTE } from "../../src/reports/wording.ts";
import { type Entry, List } from "./list.tsx";
import { Revision, RoutesTo } from "./revision.tsx";
import { Savings } from "./savings.tsx";
import { Service } from "./service.tsx";
import { keyOf, type Store } from "./store.ts";
import { usePoll } from "./use-poll.ts";

const HEALTH_MS = 5_000;
const TABS = ["services", "revisions"] as const;
type Tab = (typeof TABS)[number];

/** The list and the detail that `hash` names: `#TAB` or `#TAB/KIND/NAMESPACE/NAME`. */
export function Overview({ store, hash }: { store: Store; hash: string }): JSX.Element {
  // Existing workloads behind an Ingress are revisions with no service.
  const fallback = store.services.size === 0 && store.revisions.size > 0 ? "revisions" : "services";
  const tab = TABS.find((name) => hash.startsWith(`#${name}`)) ?? fallback;
  const entries = entriesOf(store, tab);
  const selected = hash.includes("/") ? hash : entries[0]?.hash;
  const objectKey = selected?.slice(`#${tab}/`.length);
  return (
    <div class="overview">
      <nav aria-label="Services and revisions">
        <div class="tabs">
          {TABS.map((name) => (
            <a href={`#${name}`} aria-current={name === tab ? "true" : "false"}>
              {name} <span class="muted">{store[name].size}</span>{" "}
              {name === tab ? null : <Failing count={entriesOf(store, name).filter(isFailing).length} />}
            </a>
          ))}
        </div>
        <List entries={entries} selected={selected} />
      </nav>
      <main>
        <FollowerNote />
        <Savings objectKey={objectKey} />
        <Detail key={selected} store={store} tab={tab} objectKey={objectKey} />
      </main>
    </div>
  );
}

/** A failing Deployment has no service, and would otherwise go unseen behind the other tab. */
function Failing({ count }: { count: number }): JSX.Element | null {
  return count > 0 ? <span class="badge failing">{count} failing</span> : null;
}

function isFailing({ state }: Entry): boolean {
  return state === "failing";
}

function FollowerNote(): JSX.Element | null {
  const health = usePoll<{ leader: boolean }>("healthz", HEALTH_MS);
  return health?.leader === false ? <p class="card muted">{FOLLOWER_NOTE}</p> : null;
}

function Detail({ store, tab, objectKey = "" }: { store: Store; tab: Tab; objectKey?: string }): JSX.Element {
  const service = tab === "services" && store.services.get(objectKey);
  if (service) return <Service service={service} store={store} />;
  const revision = tab === "revisions" && store.revisions.get(objectKey);
  if (!revision)
    return <p class="card muted">{objectKey ? `${objectKey} does not exist.` : `There are no ${tab} yet.`}</p>;
  return (
    <div>
      <Revision listed={revision} />
      <RoutesTo revision={revision} />
    </div>
  );
}

/** Failing entries come first. The rest are sorted by name, so that rows do not move as they wake. */
function entriesOf(store: Store, tab: Tab): Entry[] {
  const entries = [...store[tab].values()].map((it) => ({
    hash: `#${tab}/${keyOf(it)}`,
    name: it.name,
    namespace: it.namespace,
    note: it.reason || ("url" in it ? it.url : it.kind),
    state: "state" in it ? it.state : store.stateOf(it),
  }));
  const rank = ({ state, namespace, name }: Entry): string => `${state === "failing" ? 0 : 1} ${namespace} ${name}`;
  return entries.sort((a, b) => (rank(a) < rank(b) ? -1 : 1));
}
