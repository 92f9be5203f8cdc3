import { formatWorkloadName } from "../../manifest/depends-on.ts";
import { keyOf } from "../../model/object.ts";
import { type DependencyName, dependencyFailure } from "../../model/workload/dependency.ts";
import { type ApiClient, hasStatus } from "../../platform/kubernetes/api/client.ts";
import type { Access } from "./access.ts";
import type { Question } from "./events.ts";
import { failed, type Progress, starting } from "./start-judge.ts";
import { type Look, StartWatcher, worstProgress } from "./start-watcher.ts";
import { findTarget, type NoTarget, readTarget, type Target } from "./target.ts";

/** A wake-up first shows the failures of the one before, so the gateway must report a dependency as failed for this long. */
const BLAME_STANDS_MS = 15_000;

/** Follows a workload together with all that it depends on, however deep. */
export class Application {
  readonly #api: ApiClient;
  readonly #watcher: StartWatcher;
  readonly #warn: (text: string) => void;
  /** What each name in a `depends-on` was found to stand for. */
  readonly #found = new Map<string, Target | NoTarget>();
  #blamedAtMs: number | undefined;
  #dependenciesReadyAtMs: number | undefined;

  constructor(api: ApiClient, access: Access, beganAtMs: number, warn: (text: string) => void) {
    this.#api = api;
    this.#watcher = new StartWatcher(api, access, beganAtMs);
    this.#warn = warn;
  }

  get hasDependencies(): boolean {
    return this.#found.size > 0;
  }

  async progress(root: Target, question: Question): Promise<Progress> {
    const { clock } = this.#api;
    const own = await this.#watcher.look(root, { question, dependenciesReadyAtMs: this.#dependenciesReadyAtMs });
    const { looks, hidden } = await this.#lookBelow(root, own.dependsOn);
    const below = [...looks].map(([name, { progress }]) => asDependency(name, progress));
    const allReady = below.every(({ kind }) => kind === "ready");
    this.#dependenciesReadyAtMs = allReady && !hidden ? (this.#dependenciesReadyAtMs ?? clock.wallMs()) : undefined;

    // A dependency whose pods are starting is judged by them. For any other, only the gateway can say that it has failed.
    const unjudged = hidden || [...looks.values()].some(({ podless }) => podless);
    const { awaited } = own;
    const fromAnswer = awaited?.reason === "DependencyFailed" && (unjudged || allReady) ? awaited : undefined;
    const blame = fromAnswer ?? (unjudged ? [own, ...looks.values()].find((look) => look.blame)?.blame : undefined);
    const nowMs = clock.nowMs();
    this.#blamedAtMs = blame && (this.#blamedAtMs ?? nowMs);
    if (blame && nowMs >= (this.#blamedAtMs ?? nowMs) + BLAME_STANDS_MS) below.push(failed(blame));
    if (awaited) below.push(starting(awaited.message.replace(/^Its/, "its")));
    return worstProgress([...below, own.progress]);
  }

  stop(): void {
    this.#watcher.stop();
  }

  /** `hidden` says that the user may not read some dependency. */
  async #lookBelow(root: Target, first: DependencyName[]): Promise<{ looks: Map<string, Look>; hidden: boolean }> {
    const looks = new Map<string, Look>();
    const visited = new Set([keyOf(root.ref)]);
    // A Map's iterator goes on to the entries that are added meanwhile.
    const names = new Map(first.map((name) => [formatWorkloadName(name), name]));
    let hidden = false;
    for (const [written, name] of names) {
      const found = await this.#read(root.ref.namespace, written, name);
      if ("why" in found) {
        hidden ||= found.forbidden === true;
        this.#warn(`not following the dependency ${written}: ${found.why}`);
        continue;
      }
      if (visited.has(keyOf(found.ref))) continue;
      visited.add(keyOf(found.ref));
      const look = await this.#watcher.look(found);
      looks.set(formatWorkloadName(found.ref), look);
      for (const next of look.dependsOn) names.set(formatWorkloadName(next), next);
    }
    return { looks, hidden };
  }

  /** A bare name takes a call for each kind, so it is looked up again only if its workload is deleted. */
  async #read(namespace: string, written: string, name: DependencyName): Promise<Target | NoTarget> {
    const known = this.#found.get(written);
    try {
      if (known) return "why" in known ? known : await readTarget(this.#api, known.ref);
    } catch (error) {
      if (!hasStatus(error, 403, 404)) throw error;
    }
    const found = await findTarget(this.#api, namespace, name);
    this.#found.set(written, found);
    return found;
  }
}

function asDependency(name: string, progress: Progress): Progress {
  if (progress.kind === "ready") return progress;
  if (progress.kind === "starting") return starting(`its dependency ${name} is starting: ${progress.detail}`);
  return failed(dependencyFailure(name, progress.problem));
}
