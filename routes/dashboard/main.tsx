import { render, useEffect, useLayoutEffect, useState } from "hono/jsx/dom";
import type { JSX } from "hono/jsx/dom/jsx-runtime";
import { FOLLOWER_NOTE } from "../../src/reports/wording.ts";
import type { Overview } from "../../src/reports/workload-report.ts";
import { type Address, linkTo, parseAddress, TABS } from "./address.ts";
import { hasToken, setToken } from "./api.ts";
import { GatewaysPage } from "./gateways.tsx";
import { applyTheme, Header } from "./header.tsx";
import { keepFocus, onKey } from "./keyboard.ts";
import { ObjectPage } from "./object.tsx";
import { OverviewPage } from "./overview.tsx";
import { whenLoaded } from "./parts.tsx";
import { ProblemsPage } from "./problems.tsx";
import { RoutesPage } from "./routes.tsx";
import { type Poll, statusOf, usePoll } from "./use-poll.ts";
import { currentVisit, followVisits, scrollBackTo } from "./visits.ts";
import { WorkloadsPage } from "./workloads.tsx";

const OVERVIEW_MS = 1_000;
const NOT_READY = "The gateway is starting or stopping, so Rouse does not know yet whether this is all there is.";

function App(): JSX.Element {
  const [hash, setHash] = useState(location.hash);
  useLayoutEffect(() => followVisits(() => setHash(location.hash)), []);
  const address = parseAddress(hash);
  const view = address.object ? linkTo(address.object) : address.tab;
  const overview = usePoll<Overview>("v1/overview", OVERVIEW_MS);
  const locked = statusOf(overview) === 401;
  useEffect(() => {
    const { object, tab } = address;
    document.title = `${object ? `${object.name} · ${object.namespace || object.kind}` : TABS[tab]} · Rouse`;
    scrollTo(0, 0);
    // The link that led here is gone, and without this the next Tab would start from the header.
    if (document.activeElement === document.body) document.querySelector("main")?.focus({ preventScroll: true });
  }, [view]);
  useEffect(() => {
    const top = currentVisit().scrollY;
    return top === undefined ? undefined : scrollBackTo(top);
  }, [hash]);
  return (
    <div>
      <Header tab={address.tab} overview={overview} />
      <main tabindex={-1}>
        {overview.value?.ready === false ? <p class="note waking">{NOT_READY}</p> : null}
        {overview.value?.leader === false && overview.value.ready ? <p class="note standby">{FOLLOWER_NOTE}</p> : null}
        {locked ? <TokenForm /> : <Page key={view} address={address} overview={overview} />}
      </main>
    </div>
  );
}

function Page({ address, overview }: { address: Address; overview: Poll<Overview> }): JSX.Element {
  const { tab, object, filters } = address;
  const ready = overview.value?.ready ?? false;
  if (object) return <ObjectPage object={object} ready={ready} />;
  if (tab === "overview") return whenLoaded(overview, (value) => <OverviewPage overview={value} />);
  const List = { problems: ProblemsPage, workloads: WorkloadsPage, routes: RoutesPage, gateways: GatewaysPage }[tab];
  return <List filters={filters} ready={ready} />;
}

function TokenForm(): JSX.Element {
  function submit(event: Event): void {
    event.preventDefault();
    setToken(String(new FormData(event.target as HTMLFormElement).get("token")).trim());
    location.reload();
  }
  return (
    <form class="card token" onSubmit={submit}>
      <label for="token">Admin token</label>
      <input id="token" name="token" type="password" required autofocus />
      <button type="submit">Open the dashboard</button>
      <p class="muted">{hasToken() ? "That token was refused." : "This gateway was started with --admin-token."}</p>
    </form>
  );
}

const root = document.getElementById("app") as HTMLElement;
applyTheme();
addEventListener("keydown", onKey);
keepFocus(root);
render(<App />, root);
