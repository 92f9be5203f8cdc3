import { hash as digest, randomUUID } from "node:crypto";
import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { LRUCache } from "lru-cache";
import { FairQueue, type Turn } from "./fair-queue.ts";

const MAX_REMEMBERED = 10_000;

/** The build sets this, because in the executable every module has a URL at the root of the bundle. */
declare const PASSWORD_WORKER: string | undefined;
const WORKER_PATH = typeof PASSWORD_WORKER === "string" ? PASSWORD_WORKER : "./worker.ts";

export interface Login {
  readonly user: string;
  readonly password: string;
  readonly hash: string;
}

export interface PendingCheck {
  readonly matches: Promise<boolean>;
  cancel(): void;
}

interface Job extends PromiseWithResolvers<boolean> {
  readonly key: string;
  readonly login: Login;
  readonly turn: Turn;
  waiters: number;
}

/** Checks passwords one at a time on a thread of their own, which starts when it is first needed. */
export class PasswordChecker {
  /** Results are remembered under a salted digest, so that no password stays in memory. */
  readonly #salt = randomUUID();
  readonly #right = remembered();
  /** Kept apart, so that wrong guesses cannot push out the right passwords. */
  readonly #wrong = remembered();
  readonly #jobs = new Map<string, Job>();
  readonly #queue = new FairQueue<Job>();
  #worker: Worker | undefined;
  #busy = false;

  /** Requests with the same login share one check, as when a browser loads a page's files. */
  check(login: Login, turnOf: () => Turn): boolean | PendingCheck {
    const key = digest("sha256", `${this.#salt}${login.hash}\n${login.user}:${login.password}`, "base64");
    if (this.#right.get(key)) return true;
    if (this.#wrong.get(key)) return false;
    const job = this.#jobs.get(key) ?? this.#enqueue(key, login, turnOf());
    job.waiters++;
    if (!this.#busy) void this.#work();
    return {
      matches: job.promise,
      cancel: () => {
        if (--job.waiters === 0 && this.#queue.delete(job.turn, job)) this.#jobs.delete(key);
      },
    };
  }

  close(): void {
    void this.#worker?.terminate();
    this.#worker = undefined;
  }

  #enqueue(key: string, login: Login, turn: Turn): Job {
    const job = { key, login, turn, waiters: 0, ...Promise.withResolvers<boolean>() };
    this.#jobs.set(key, job);
    this.#queue.add(turn, job);
    return job;
  }

  async #work(): Promise<void> {
    this.#busy = true;
    for (let job = this.#queue.take(); job !== undefined; job = this.#queue.take()) {
      try {
        this.#worker ??= new Worker(new URL(WORKER_PATH, import.meta.url));
        this.#worker.postMessage([job.login.password, job.login.hash]);
        const [matches] = await once(this.#worker, "message");
        (matches ? this.#right : this.#wrong).set(job.key, true);
        job.resolve(matches);
      } catch (error) {
        // An exception ends the worker. The requests that waited for it get 500, and the next job gets a new one.
        this.close();
        // With no request left, nothing might handle the rejection.
        if (job.waiters > 0) job.reject(error);
      }
      this.#jobs.delete(job.key);
    }
    this.#busy = false;
  }
}

/** With `maxSize` in place of `max`, the cache takes no memory until it is used. */
function remembered(): LRUCache<string, true> {
  return new LRUCache({ maxSize: MAX_REMEMBERED, sizeCalculation: () => 1 });
}
