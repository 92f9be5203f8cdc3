import { sleep } from "../../model/clock.ts";
import type { ApiObject } from "../../model/object.ts";
import { UserError } from "../../model/util/errors.ts";
import { type ApiClient, MERGE_PATCH, type Query, unlessStatus } from "../../platform/kubernetes/api/client.ts";
import { type Resource, resourcePath } from "../../platform/kubernetes/api/paths.ts";
import { ALL_NAMESPACES } from "../../platform/kubernetes/installations/precedence.ts";
import type { ResourceWithKind } from "./resources.ts";

const PAGE_SIZE = 500;
const LIST_TIMEOUT_MS = 60_000;
const POLL_MS = 250;
/** This differs from every gateway's, so that a later installation treats the restored sizes as set by their owners. */
const FIELD_MANAGER = "uninstall.rouse.dev";

type Named = Pick<ApiObject, "metadata">;

/** One change to the cluster. Steps are worked out from its present state, so one that is done does not come up again. */
export interface Step {
  /** The line in the plan. */
  text: string;
  run(): Promise<unknown>;
}

export function nameOf(kind: string, { metadata: { namespace, name } }: Named): string {
  return `${kind} ${namespace ? `${namespace}/` : ""}${name}`;
}

/** The calls that uninstalling makes. An object or a kind that does not exist is no error in any of them. */
export class Cluster {
  constructor(
    readonly api: ApiClient,
    readonly timeoutMs: number,
  ) {}

  /** A cluster-scoped kind has the namespace "". `keep` is applied to each page, since a cluster may have very many pods. */
  async list<T extends Named>(
    resource: Resource,
    namespaces: readonly string[],
    selectors: Query = {},
    keep: (item: T) => boolean = () => true,
  ): Promise<T[]> {
    const found: T[] = [];
    for (const namespace of namespaces) {
      const path = resourcePath(resource, namespace === ALL_NAMESPACES ? "" : namespace);
      let page: { items: T[] | null; metadata: { continue?: string } } | undefined;
      do {
        const query: Query = { ...selectors, limit: PAGE_SIZE, continue: page?.metadata.continue };
        page = await unlessStatus([404], this.api.json<typeof page>({ path, query, timeoutMs: LIST_TIMEOUT_MS }));
        found.push(...(page?.items ?? []).filter(keep));
      } while (page?.metadata.continue);
    }
    return found;
  }

  /** Lists by name, as the gateway's role has no `get`. */
  named<T extends Named>(resource: Resource, namespace: string, name: string, selectors: Query = {}): Promise<T[]> {
    return this.list<T>(resource, [namespace], { ...selectors, fieldSelector: `metadata.name=${name}` });
  }

  patch(resource: Resource, { metadata }: Named, body: object, subresource?: string): Promise<unknown> {
    const path = resourcePath(resource, metadata.namespace, metadata.name) + (subresource ? `/${subresource}` : "");
    const query = { fieldManager: FIELD_MANAGER };
    return unlessStatus([404], this.api.text({ method: "PATCH", path, query, body, contentType: MERGE_PATCH }));
  }

  delete(resource: Resource, { metadata }: Named, propagationPolicy = "Background"): Promise<unknown> {
    const path = resourcePath(resource, metadata.namespace, metadata.name);
    const body = { propagationPolicy, preconditions: { uid: metadata.uid } };
    return unlessStatus([404], this.api.text({ method: "DELETE", path, body }));
  }

  deletion(resource: ResourceWithKind, object: Named, remark = ""): Step {
    return { text: `delete ${nameOf(resource.kind, object)}${remark}`, run: () => this.delete(resource, object) };
  }

  /** Resolves with an object that still remains after that time, if there is one. */
  async waitForNone(remaining: () => Promise<Named[]>, longestMs = Infinity): Promise<Named | undefined> {
    const { clock } = this.api;
    const deadlineMs = clock.nowMs() + Math.min(longestMs, this.timeoutMs || Infinity);
    for (;;) {
      const [left] = await remaining();
      if (!left || clock.nowMs() >= deadlineMs) return left;
      await sleep(clock, POLL_MS);
    }
  }

  async untilNone(kind: string, remaining: () => Promise<Named[]>): Promise<void> {
    const left = await this.waitForNone(remaining);
    if (left) throw new UserError(`${nameOf(kind, left)} is still there after --timeout`);
  }
}
