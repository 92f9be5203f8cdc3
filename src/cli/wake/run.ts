import { formatWorkloadName } from "../../manifest/depends-on.ts";
import { formatDuration } from "../../manifest/duration.ts";
import { sleep } from "../../model/clock.ts";
import { UserError } from "../../model/util/errors.ts";
import { printable } from "../../model/util/printable.ts";
import type { DependencyName } from "../../model/workload/dependency.ts";
import { formatAwakeUntil } from "../../model/workload/schedule.ts";
import { type ApiClient, ApiError } from "../../platform/kubernetes/api/client.ts";
import { type ConnectOptions, connect, explainApiError } from "../kubeconfig/connect.ts";
import { warn } from "../text/output.ts";
import { Access } from "./access.ts";
import { Application } from "./application.ts";
import type { Question } from "./events.ts";
import { eventsAbout, whyNoAnswer } from "./gateway-answer.ts";
import { READY } from "./start-judge.ts";
import { awakeUntilOf, findTarget, keepAwake, readTarget, type Target, whyNotScaled } from "./target.ts";

export interface WakeOptions extends ConnectOptions {
  /** In milliseconds, as is `timeout`. */
  for: number;
  timeout: number;
  wait?: boolean;
}

/** The pause between looks grows by a twentieth of the wait, between these two. */
const SHORTEST_PAUSE_MS = 500;
const LONGEST_PAUSE_MS = 5_000;
/** How long a gateway gets to answer. It is long enough for another replica to take over from a leader that died. */
const ANSWER_MS = 30_000;
/** While the command waits, it moves `awake-until` this far ahead whenever less than a third of that is left. */
const RENEW_MS = 30_000;

export async function wake(name: DependencyName, options: WakeOptions): Promise<void> {
  const { api, server, namespace } = connect(options);
  try {
    // On a busy machine, a pod that was just applied can crash while this process is still loading.
    const beganAtMs = api.clock.wallMs() - process.uptime() * 1_000;
    const target = await findTarget(api, namespace, name);
    if ("why" in target) throw new UserError(target.why);
    await new Wait(api, target, beganAtMs, options).run();
    if (options.wait) console.log(`${formatWorkloadName(target.ref)} is ready`);
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    const hint = error.status === 403 ? ". docs/reference/schedules.md has the Role that rouse wake needs" : "";
    throw new UserError(explainApiError(error, server) + hint);
  } finally {
    api.close();
  }
}

/** Sets `awake-until`, and waits for a gateway to answer and, with `--wait`, for the start to end. */
class Wait {
  readonly #access = new Access();
  readonly #application: Application | undefined;
  readonly #warned = new Set<string>();
  #question: Question = { untilMs: 0, earlier: [] };
  #answered = false;
  #askedAgain = false;
  /** What is waited for, as last printed. */
  #detail = "";

  constructor(
    readonly api: ApiClient,
    readonly target: Target,
    beganAtMs: number,
    readonly options: WakeOptions,
  ) {
    this.#application = options.wait
      ? new Application(api, this.#access, beganAtMs, (text) => this.#warn(text))
      : undefined;
  }

  get #name(): string {
    return formatWorkloadName(this.target.ref);
  }

  async run(): Promise<void> {
    const { clock } = this.api;
    const { timeout } = this.options;
    const sinceMs = clock.nowMs();
    try {
      while (true) {
        const waitedMs = clock.nowMs() - sinceMs;
        const leftMs = (timeout || Infinity) - waitedMs;
        try {
          if (this.#question.untilMs === 0) await this.#ask(this.target, clock.wallMs() + this.options.for);
          if (await this.#look(leftMs <= 0 || waitedMs >= ANSWER_MS)) return;
        } catch (error) {
          const passing = error instanceof ApiError && (error.status === 0 || error.status >= 429);
          if (!passing || leftMs <= 0) throw error;
          this.#warn(`trying again after: ${error.message}`);
        }
        if (leftMs <= 0)
          throw new UserError(`${this.#name} was not ready within ${formatDuration(timeout)}: ${this.#detail}`);
        await sleep(clock, Math.min(SHORTEST_PAUSE_MS + waitedMs / 20, LONGEST_PAUSE_MS, leftMs));
      }
    } finally {
      this.#application?.stop();
      if (this.#access.warning) this.#warn(this.#access.warning);
    }
  }

  async #ask(target: Target, wantedMs: number): Promise<void> {
    const earlier = (await eventsAbout(this.api, this.#access, target)) ?? [];
    this.#question = { untilMs: await keepAwake(this.api, target, wantedMs), earlier };
  }

  /** Whether the wait is over. */
  async #look(answerIsDue: boolean): Promise<boolean> {
    const { api } = this;
    const { untilMs } = this.#question;
    const target = await readTarget(api, this.target.ref);
    const obstacle = whyNotScaled(target);
    if (obstacle) throw new UserError(`${this.#name} ${obstacle}`);
    // Without this, a start that outlasts `--for` could be put back to sleep before it is judged.
    if (this.#application && (awakeUntilOf(target) ?? 0) < Math.max(untilMs, api.clock.wallMs() + RENEW_MS / 3))
      await keepAwake(api, target, Math.max(untilMs, api.clock.wallMs() + RENEW_MS));

    const silence = this.#answered ? undefined : await this.#whyNoAnswer(target);
    const progress = (await this.#application?.progress(target, this.#question)) ?? READY;
    if (progress.kind === "failed")
      throw new UserError(`${this.#name} failed to start: ${progress.problem.reason}: ${progress.problem.message}`);
    if (silence && answerIsDue) throw new UserError(`no gateway is acting on ${this.#name}. ${silence}`);
    if (progress.kind === "starting") {
      if (progress.detail !== this.#detail) console.log(`waiting: ${printable(progress.detail)}`);
      this.#detail = progress.detail;
      return false;
    }
    if (!this.#application?.hasDependencies || this.#askedAgain) return this.#answered;
    // The gateway may have answered just before a dependency's old pod went, so ask again now that it has.
    await this.#ask(target, untilMs);
    this.#askedAgain = true;
    return this.#look(answerIsDue);
  }

  async #whyNoAnswer(target: Target): Promise<string | undefined> {
    const events = await eventsAbout(this.api, this.#access, target);
    const silence = events && whyNoAnswer(target, this.#question, events);
    if (silence) return silence;
    const until = formatAwakeUntil(this.#question.untilMs);
    console.log(`${this.#name} ${events ? "is kept awake" : "is asked to stay awake"} until ${until}`);
    this.#answered = true;
    return undefined;
  }

  #warn(text: string): void {
    if (!this.#warned.has(text)) warn(text);
    this.#warned.add(text);
  }
}
