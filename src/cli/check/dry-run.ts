// Runs the gateway's own planners, router and certificate store on objects from files.

import { combinePlans } from "../../controller/combine-plans.ts";
import { FRONT_PLANNER } from "../../controller/fronts/planner.ts";
import { GATEWAY_API_PLANNERS } from "../../controller/gateway-api/planners.ts";
import { INGRESS_PLANNERS } from "../../controller/ingress/planners.ts";
import { ObjectIndex } from "../../controller/object-index.ts";
import { warnings } from "../../controller/status.ts";
import { WORKLOAD_PLANNERS } from "../../controller/workloads/planner.ts";
import { SILENT_LOGGER } from "../../model/logger.ts";
import { type ApiObject, type Kind, keyOf, type ObjectKey, type ObjectRef, refOf } from "../../model/object.ts";
import type { Index, Plan, PlanSettings, View } from "../../model/plan.ts";
import type { PortServers } from "../../model/routing/opened-port.ts";
import { messageOf } from "../../model/util/errors.ts";
import type { RevisionSpec, RevisionStatus } from "../../model/workload/revision.ts";
import { CertificateStore } from "../../proxy/listeners/tls-certificates.ts";
import { Router } from "../../router/router.ts";

const PLANNERS = Map.groupBy(
  [...INGRESS_PLANNERS, ...GATEWAY_API_PLANNERS, ...WORKLOAD_PLANNERS, FRONT_PLANNER],
  ({ kind }) => kind,
);

const RUNNING: RevisionStatus = {
  wasReady: true,
  probation: { kind: "off" },
  activity: "active",
  desired: 1,
  ready: 1,
  imageDigests: {},
};

const FRONT_SERVERS: PortServers = {
  reachable: true,
  pods: () => [{ addresses: ["192.0.2.1", "2001:db8::1"] }],
  serving: () => [],
  leaderMissing: () => false,
  problem: () => undefined,
};

export interface Outcome {
  plan: Plan;
  /** What the plan asked for by name, and the files do not hold. */
  missing: ObjectRef[];
}

export class DryRun {
  readonly #settings: PlanSettings;
  readonly #nowMs: number;
  readonly #objects = new Map<ObjectKey, [Kind, ApiObject]>();
  readonly #index = new ObjectIndex();
  readonly #router = new Router();
  // The plans report an unusable certificate, so the store's log is not needed.
  readonly #certificates = new CertificateStore(SILENT_LOGGER);
  readonly #revisions = new Map<ObjectKey, RevisionSpec>();
  readonly #standIns = new Set<ObjectKey>();

  constructor(settings: PlanSettings, nowMs: number) {
    this.#settings = settings;
    this.#nowMs = nowMs;
  }

  add(kind: Kind, object: ApiObject): void {
    const key = keyOf(refOf(kind, object));
    this.#objects.set(key, [kind, object]);
    this.#index.set(kind, key, object);
  }

  /** Lets planning go on past an object that the files lack. Plans that read it still list it as missing. */
  assume(kind: Kind, object: ApiObject): void {
    const key = keyOf(refOf(kind, object));
    this.#standIns.add(key);
    this.#index.set(kind, key, object);
  }

  /** Plans twice, because conflicts and certificates show only once every first plan is in effect. */
  run(): Map<ObjectKey, Outcome> {
    const faults = new Map<ObjectKey, Outcome>();
    for (const [key, [kind, object]] of this.#objects) {
      try {
        this.#putIntoEffect(key, this.#plan(kind, object).plan);
      } catch (error) {
        faults.set(key, failed(refOf(kind, object), error));
      }
    }
    return new Map(
      [...this.#objects].map(([key, [kind, object]]) => [key, faults.get(key) ?? this.#plan(kind, object)]),
    );
  }

  view(missing = new Map<ObjectKey, ObjectRef>()): View {
    const get = <T extends ApiObject>(kind: Kind, namespace: string, name: string): T | undefined => {
      const ref = { kind, namespace, name };
      const key = keyOf(ref);
      const object = this.#index.get(kind, key);
      if (object === undefined || this.#standIns.has(key)) missing.set(key, ref);
      return object as T | undefined;
    };
    return {
      settings: this.#settings,
      nowMs: this.#nowMs,
      get,
      getSpec: (kind, namespace, name) => get(kind, namespace, name)?.spec,
      find: <T extends ApiObject>(index: Index<T>, key: string) => this.#index.find(index, key).objects as T[],
      revisionStatus: (key) => (this.#revisions.has(key) ? RUNNING : undefined),
      conflicts: (source) => this.#router.conflicts(keyOf(source)),
      servedCertificate: (host, entrance) => this.#certificates.served(host, entrance),
      refusedWrite: () => undefined,
      servedByPeers: () => true,
      portServers: () => FRONT_SERVERS,
    };
  }

  #plan(kind: Kind, object: ApiObject): Outcome {
    const missing = new Map<ObjectKey, ObjectRef>();
    const view = this.view(missing);
    try {
      const plans = (PLANNERS.get(kind) ?? []).map((planner) => planner.plan(object, view));
      // On a cluster it is the running revision that reports this, and not a plan.
      const problem = this.#revisions.get(keyOf(refOf(kind, object)))?.dependencyProblem;
      const plan = combinePlans(problem ? [...plans, { notices: warnings(kind, object, [problem]) }] : plans);
      return { plan, missing: [...missing.values()] };
    } catch (error) {
      return failed(refOf(kind, object), error);
    }
  }

  #putIntoEffect(key: ObjectKey, { routes = [], certificates = [], revisions = [] }: Plan): void {
    this.#router.replace(key, routes);
    this.#certificates.replace(key, certificates);
    for (const spec of revisions) this.#revisions.set(keyOf(spec.ref), spec);
  }
}

function failed(about: ObjectRef, error: unknown): Outcome {
  const message = `Rouse cannot process this object: ${messageOf(error)}`;
  return { plan: { notices: [{ about, type: "Warning", reason: "PlanFailed", message }] }, missing: [] };
}
