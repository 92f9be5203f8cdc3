import type { Cancel } from "../../../model/clock.ts";
import type { ApiClient } from "./client.ts";
import { groupPath, type Resource } from "./paths.ts";

const POLL_MS = 3_000;

interface Waiter {
  resource: Resource;
  resolve(): void;
}

/** Waits for custom resources to be installed. It asks once for each API group, and needs no permission. */
export class Discovery {
  readonly #api: ApiClient;
  readonly #waiters = new Set<Waiter>();
  #cancel: Cancel | undefined;

  constructor(api: ApiClient) {
    this.#api = api;
  }

  /** Resolves once any of these is served. */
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
    // An answer of the wrong shape, as from a proxy in front of the API server, is no better than none.
    const served = await this.#api
      .json<{ resources: { name: string }[] }>({ path: groupPath(apiVersion) })
      .then(({ resources }) => resources.map(({ name }) => name))
      .catch((): string[] => []);
    for (const waiter of waiters) if (served.includes(waiter.resource.plural)) waiter.resolve();
  }
}
