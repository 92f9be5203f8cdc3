import type { Cancel } from "../../../model/clock.ts";
import type { ApiClient } from "./client.ts";
import { groupPath, type Resource } from "./paths.ts";

const POLL_MS = 3_000;

interface Waiter {
  resource: Resource;
  resolve(): void;
}

/** Waits for CRDs to be installed, by polling the discovery endpoint of each API group. That needs no permission. */
export class Discovery {
  readonly #api: ApiClient;
  readonly #waiters = new Set<Waiter>();
  #cancel: Cancel | undefined;

  constructor(api: ApiClient) {
    this.#api = api;
  }

  /** Resolves once the API server serves any of these resources. */
  installed(resources: readonly Resource[]): Promise<void> {
    return new Promise((found) => {
      const resolve = (): void => {
        for (const waiter of waiters) this.#waiters.delete(waiter);
        found();
      };
      const waiters: Waiter[] = resources.map((resource) => ({ resource, resolve }));
      for (const waiter of waiters) this.#waiters.add(waiter);
      this.#schedule();
    });
  }

  stop(): void {
    this.#waiters.clear();
    this.#cancel?.();
  }

  #schedule(): void {
    if (this.#waiters.size === 0) return;
    this.#cancel ??= this.#api.clock.after(POLL_MS, async () => {
      const groups = Map.groupBy(this.#waiters, ({ resource }) => resource.apiVersion);
      for (const [apiVersion, waiters] of groups) await this.#ask(apiVersion, waiters);
      this.#cancel = undefined;
      this.#schedule();
    });
  }

  async #ask(apiVersion: string, waiters: Waiter[]): Promise<void> {
    // A proxy in front of the API server may send an answer of another shape, which is treated like a failed call.
    const served = await this.#api
      .json<{ resources: { name: string }[] }>({ path: groupPath(apiVersion) })
      .then(({ resources }) => resources.map(({ name }) => name))
      .catch((): string[] => []);
    for (const waiter of waiters) if (served.includes(waiter.resource.plural)) waiter.resolve();
  }
}
