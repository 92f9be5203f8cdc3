import type { JSX } from "hono/jsx/dom/jsx-runtime";
import type { ServiceReport } from "../../src/model/report.ts";
import { Badge, Conditions, Table, Url, Verdict } from "./parts.tsx";
import { Revision } from "./revision.tsx";
import { keyOf, type Store } from "./store.ts";

export function Service({ service, store }: { service: ServiceReport; store: Store }): JSX.Element {
  const traffic = service.traffic.map(({ percent, revisionName, tag, url }) => [
    <span class="share">
      <progress max={100} value={percent} aria-hidden="true" /> {percent}%
    </span>,
    revisionName,
    tag,
    url && <Url url={url} />,
  ]);
  return (
    <div>
      <section class="card" aria-label={`Service ${service.name}`}>
        <header>
          <h2>{service.name}</h2>
          <Badge state={store.stateOf(service)} />
          <span class="figures">
            <Url url={service.url} />
          </span>
        </header>
        <Verdict report={service} />
        <Table title="Traffic" header={["Share", "Revision", "Tag", "Tag's URL"]} rows={traffic} />
        <Conditions report={service} />
      </section>
      {store.revisionsOf(service).map((revision) => (
        <Revision key={keyOf(revision)} listed={revision} />
      ))}
    </div>
  );
}
