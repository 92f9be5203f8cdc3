import type { GatewayEvent, RevisionReport, ServiceReport } from "../../src/model/report.ts";
import { revisionNamesOf } from "../../src/reports/wording.ts";
import { getJson, openEvents, pause, Unauthorized } from "./api.ts";

export type State = RevisionReport["state"];
export type Connection = "connecting" | "live" | "lost" | "locked";

const RECONNECT_MS = 1_000;
/** Changes within this time are drawn together. */
const REDRAW_MS = 100;

export function keyOf({ kind, namespace, name }: { kind: string; namespace: string; name: string }): string {
  return `${kind}/${namespace}/${name}`;
}

/** The gateway's services and revisions: listed once, then kept current by its event stream. */
export class Store {
  services = new Map<string, ServiceReport>();
  revisions = new Map<string, RevisionReport>();
  connection: Connection = "connecting";
  onChange = (): void => {};
  #redrawDue = false;

  /** Keeps the store current, reconnecting as needed, until the gateway refuses the token. */
  async follow(): Promise<void> {
    for (;;) {
      const abort = new AbortController();
      const error = await this.#followOnce(abort.signal).catch((error: unknown) => error);
      abort.abort();
      this.#setConnection(error instanceof Unauthorized ? "locked" : "lost");
      if (error instanceof Unauthorized) return;
      await pause(RECONNECT_MS);
    }
  }

  revisionsOf(service: ServiceReport): RevisionReport[] {
    const { namespace } = service;
    return revisionNamesOf(service).flatMap(
      (name) => this.revisions.get(keyOf({ kind: "Revision", namespace, name })) ?? [],
    );
  }

  /**
   * A service takes the first of these states that any of its revisions is in. Otherwise it is asleep.
   */
  stateOf(service: ServiceReport): State {
    const states = this.revisionsOf(service).map(({ state }) => state);
    if (service.ready === "False") return "failing";
    return (["failing", "serving", "waking", "standby"] as const).find((state) => states.includes(state)) ?? "asleep";
  }

  async #followOnce(signal: AbortSignal): Promise<void> {
    // The stream opens before the lists are read, so that no change falls between them.
    const events = await openEvents<GatewayEvent>("v1/events", signal);
    const [services, revisions] = await Promise.all([
      getJson<{ items: ServiceReport[] }>("v1/services", signal),
      getJson<{ items: RevisionReport[] }>("v1/revisions", signal),
    ]);
    this.services = new Map(services.items.map((service) => [keyOf(service), service]));
    this.revisions = new Map(revisions.items.map((revision) => [keyOf(revision), revision]));
    this.#setConnection("live");
    for await (const event of events) this.#apply(event);
  }

  #apply(event: GatewayEvent): void {
    if (event.type === "service") this.services.set(keyOf(event.service), event.service);
    if (event.type === "revision") this.revisions.set(keyOf(event.revision), event.revision);
    if (event.type === "removed") {
      this.services.delete(keyOf(event));
      this.revisions.delete(keyOf(event));
    }
    this.#changed();
  }

  #setConnection(connection: Connection): void {
    this.connection = connection;
    this.#changed();
  }

  #changed(): void {
    if (this.#redrawDue) return;
    this.#redrawDue = true;
    setTimeout(() => {
      this.#redrawDue = false;
      this.onChange();
    }, REDRAW_MS);
  }
}
