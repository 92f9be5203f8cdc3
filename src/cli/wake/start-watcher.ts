import { deploymentName } from "../../controller/knative/deployment.ts";
import type { Revision, Service } from "../../controller/knative-objects/objects.ts";
import { LABELS } from "../../manifest/names.ts";
import { revisionSettings, workloadSettings } from "../../manifest/settings.ts";
import type { Problem } from "../../model/condition.ts";
import { keyOf, type ObjectKey, type ObjectRef, refOf } from "../../model/object.ts";
import type { LabelSelector } from "../../model/selector.ts";
import type { DependencyName } from "../../model/workload/dependency.ts";
import { initialTarget, type RevisionSettings, type WorkloadRef } from "../../model/workload/revision.ts";
import { type ApiClient, hasStatus } from "../../platform/kubernetes/api/client.ts";
import { objectPath } from "../../platform/kubernetes/api/paths.ts";
import type { Pod } from "../../platform/kubernetes/pods/pod.ts";
import { Diagnosis } from "../../platform/kubernetes/workload/diagnosis.ts";
import { listStaying } from "../../platform/kubernetes/workload/fresh-pods.ts";
import type { Access } from "./access.ts";
import { type PodOwner, type SortedPods, sortPods, statusProgress, UNOBSERVED } from "./current-pods.ts";
import { answerTo, listEvents, type Question } from "./events.ts";
import {
  conditionOf,
  latestRevision,
  pinnedRevisions,
  problemOf,
  revisionFromService,
  revisionsWithTraffic,
  routeProgress,
} from "./knative-progress.ts";
import { failed, type Progress, READY, StartJudge, starting } from "./start-judge.ts";
import { SETTINGS_CONTEXT, type Target } from "./target.ts";

/** What one poll has found out about a workload. */
export interface Look {
  progress: Progress;
  dependsOn: DependencyName[];
  /** It has no pod to judge. */
  podless: boolean;
  /** A Revision's status says that a dependency failed its last start. That may be about an earlier release of it. */
  blame?: Problem;
  /** The gateway's newest answer says that this dependency is not ready, or has failed. */
  awaited?: Problem;
}

/** What is known for the workload that was asked to wake, and not for its dependencies. */
interface Asked {
  question: Question;
  dependenciesReadyAtMs?: number;
}

/** The worst of several: a failure, else a start that is under way. */
export function worstProgress(all: readonly Progress[]): Progress {
  return all.find(({ kind }) => kind === "failed") ?? all.find(({ kind }) => kind === "starting") ?? READY;
}

/** Reads what the API server knows of workloads' starts, and has each one judged. */
export class StartWatcher {
  readonly #api: ApiClient;
  readonly #access: Access;
  readonly #beganAtMs: number;
  readonly #starts = new Map<ObjectKey, { judge: StartJudge; diagnosis: Diagnosis }>();

  constructor(api: ApiClient, access: Access, beganAtMs: number) {
    this.#api = api;
    this.#access = access;
    this.#beganAtMs = beganAtMs;
  }

  async look({ ref, object }: Target, asked?: Asked): Promise<Look> {
    if (ref.kind === "KnativeService") return this.#lookAtService(object as Service, asked);
    const [workload, owner] = [ref as WorkloadRef, object as PodOwner];
    const { settings } = workloadSettings({ metadata: object.metadata }, SETTINGS_CONTEXT);
    const pods = await this.#listPods(workload, owner.spec?.selector ?? {});
    const seen = pods ? await sortPods(this.#api, this.#access, workload, owner, pods) : statusProgress(owner);
    return this.#judge(ref, settings, seen ?? UNOBSERVED, asked);
  }

  stop(): void {
    for (const { diagnosis } of this.#starts.values()) diagnosis.stop();
  }

  async #lookAtService(service: Service, asked: Asked | undefined): Promise<Look> {
    const latest = latestRevision(service);
    if (typeof latest !== "string") return { progress: latest, dependsOn: [], podless: false };
    const route = routeProgress(service, latest);
    const names = new Set([latest, ...pinnedRevisions(service)]);
    const looks = await Promise.all([...names].map((name) => this.#lookAtRevision(service, name, route, asked)));
    return {
      progress: worstProgress([...looks.map(({ progress }) => progress), route]),
      dependsOn: looks.flatMap(({ dependsOn }) => dependsOn),
      podless: looks.some(({ podless }) => podless),
      blame: looks.find(({ blame }) => blame)?.blame,
      awaited: looks.find(({ awaited }) => awaited)?.awaited,
    };
  }

  async #lookAtRevision(service: Service, name: string, route: Progress, asked?: Asked): Promise<Look> {
    const ref = { ...refOf("Revision", service), name };
    const revision = await this.#access
      .read("get Revisions", () => this.#api.json<Revision>({ path: objectPath(ref) }))
      .then((found) => found ?? revisionFromService(service, name))
      .catch((error) => {
        if (!hasStatus(error, 404)) throw error;
      });
    if (!revision) {
      const progress = failed({ reason: "RevisionMissing", message: `Revision ${name} does not exist.` });
      return { progress, dependsOn: [], podless: true };
    }
    const { settings } = revisionSettings(revision, SETTINGS_CONTEXT);
    const ready = conditionOf(revision, "Ready");
    const failure = ready.status === "False" ? problemOf(ready) : undefined;
    const blame = failure?.reason === "DependencyFailed" ? failure : undefined;
    const notReady = starting(`revision ${name} is not ready${ready.message ? `: ${ready.message}` : ""}`);

    // Only its own first start runs a revision that has no traffic, and the gateway's verdict is about that start.
    if (!revisionsWithTraffic(service).includes(name)) {
      const look = { dependsOn: settings.dependsOn ?? [], podless: false, blame };
      if (ready.status !== "True") return { ...look, progress: failure && !blame ? failed(failure) : notReady };
      const untried = asked && route === READY && initialTarget(settings.scaling) === 0;
      const message = `Revision ${name} has no traffic and an initial scale of 0, so nothing starts it.`;
      // It will not run again unless it gets traffic, so nothing wakes its dependencies.
      return { ...look, dependsOn: [], progress: untried ? failed({ reason: "NoTraffic", message }) : READY };
    }

    const workload = { ...ref, kind: "Deployment", name: deploymentName(revision) } as const;
    const { uid } = revision.metadata;
    const selector = { matchLabels: { [uid ? LABELS.revisionUid : LABELS.revision]: uid ?? name } };
    const current = await this.#listPods(workload, selector);
    const serves = ready.status === "True" && conditionOf(revision, "Active").status === "True";
    const status = serves ? READY : notReady;
    const look = await this.#judge(ref, settings, current ? { current, old: [] } : status, asked);
    // A failure stays in the status until a start succeeds, so an earlier one says nothing about this start.
    const failedNow = failure && !blame && Date.parse(ready.lastTransitionTime ?? "") > this.#beganAtMs;
    return { ...look, progress: worstProgress([look.progress, failedNow ? failed(failure) : status]), blame };
  }

  #listPods(workload: WorkloadRef, selector: LabelSelector): Promise<Pod[] | undefined> {
    return this.#access.read("list pods", () => listStaying(this.#api, workload, selector));
  }

  /** `seen` is the pods or, failing that, what the workload's status says. */
  async #judge(ref: ObjectRef, settings: RevisionSettings, seen: SortedPods | Progress, asked?: Asked): Promise<Look> {
    const { judge, diagnosis } = this.#startOf(ref);
    if ("current" in seen) diagnosis.follow(seen.current);
    const events = await listEvents(this.#api, this.#access, ref);
    const gateway = asked && events && { answer: answerTo(asked.question, events) };
    const facts = { settings, events, gateway, dependenciesReadyAtMs: asked?.dependenciesReadyAtMs };
    const look = { dependsOn: settings.dependsOn ?? [], awaited: gateway?.answer?.dependency };
    const nowMs = this.#api.clock.nowMs();
    if ("kind" in seen) return { ...look, progress: judge.judgeStatus(seen, facts, nowMs), podless: true };

    const current = seen.current.map((pod) => ({
      ...pod,
      crash: diagnosis.crash(pod),
      warning: diagnosis.warning(pod),
    }));
    const progress = judge.judge({ ...seen, ...facts, current }, nowMs);
    return { ...look, progress, podless: current.length + seen.old.length === 0 };
  }

  #startOf(ref: ObjectRef): { judge: StartJudge; diagnosis: Diagnosis } {
    // Each look asks the diagnosis again, and a start can be judged without one.
    const ignore = (): void => {};
    const start = this.#starts.get(keyOf(ref)) ?? {
      judge: new StartJudge(this.#beganAtMs),
      diagnosis: new Diagnosis(this.#api, ignore, ignore),
    };
    this.#starts.set(keyOf(ref), start);
    return start;
  }
}
