// A copy is not an exchange. It meets no filter and enters no queue, and its memory is counted apart from that of real
// requests, so whatever goes wrong with it ends the copy alone.

import { randomBytes } from "node:crypto";
import type { RevisionQueue } from "../../activator/revision-queue.ts";
import { Field } from "../../http/field.ts";
import type { RequestHead } from "../../http/head.ts";
import type { AddressRule } from "../../model/addresses/address-rule.ts";
import type { Clock } from "../../model/clock.ts";
import type { Faults } from "../../model/faults.ts";
import { parseKey } from "../../model/object.ts";
import type { CopyOutcome } from "../../model/status/stats.ts";
import type { Endpoint } from "../../model/workload/endpoint.ts";
import type { DescriptorBudget } from "../../upstream/descriptor-budget.ts";
import type { Pools } from "../../upstream/pools.ts";
import type { OpenExchanges } from "../exchange/open-exchanges.ts";
import type { FailureLog } from "../failure-log.ts";
import type { WantedCopy } from "../filters/filter.ts";
import type { Limits } from "../limits.ts";
import type { Destination, RouteTables } from "../routing/destination.ts";
import { Copy, type CopyOwner } from "./copy.ts";
import { RequestCopies } from "./request-copies.ts";

/** The gateway's own addresses and ports may change while an endpoint stays the same. */
const ADDRESS_CHECK_MS = 1_000;

interface MirrorContext extends RouteTables {
  readonly clock: Clock;
  readonly limits: Limits;
  readonly faults: Faults;
  readonly failures: FailureLog;
  readonly descriptors: DescriptorBudget;
  readonly pools: Pools;
  readonly open: OpenExchanges;
}

/** Starts the copies that mirrors ask for, keeps them within the proxy's limits, and counts them. */
export class Mirrors implements CopyOwner {
  readonly #context: MirrorContext;
  readonly #addressRule: AddressRule | undefined;
  readonly #checked = new WeakMap<Endpoint, { atMs: number; problem: string | undefined }>();
  /** Names this replica in a copy's `Via`, to find loops. It is random, so that no client can avoid being mirrored. */
  readonly #pseudonym = `rouse-mirror-${randomBytes(8).toString("hex")}`;
  readonly #via = Field.of("Via", `1.1 ${this.#pseudonym}`);
  #openCopies = 0;
  #bufferedBytes = 0;

  constructor(context: MirrorContext, addressRule: AddressRule | undefined) {
    this.#context = context;
    this.#addressRule = addressRule;
  }

  start(wanted: readonly WantedCopy[]): RequestCopies {
    return new RequestCopies(wanted.flatMap((each) => this.#start(each) ?? []));
  }

  count({ revision, queue: { stats } }: Destination, outcome: CopyOutcome, detail?: string): void {
    stats.copies.set(outcome, (stats.copies.get(outcome) ?? 0) + 1);
    if (detail === undefined) return;
    const { failures, clock } = this.#context;
    failures.warn("dropped a mirrored request", clock.nowMs(), { revision, outcome, detail });
  }

  buffered(bytes: number, growth: number): boolean {
    const { copyBufferedBytes, copiesBufferedBytes } = this.#context.limits;
    this.#bufferedBytes += growth;
    return growth <= 0 || (bytes <= copyBufferedBytes && this.#bufferedBytes <= copiesBufferedBytes);
  }

  fault({ destination }: Copy, error: unknown): void {
    this.#context.faults.report("request", error, parseKey(destination.revision));
  }

  ended(copy: Copy): void {
    this.#openCopies--;
    this.#context.open.remove(copy);
  }

  #start({ head, backend }: WantedCopy): Copy | undefined {
    const { queues, router } = this.#context;
    const queue = queues.get(backend.revision);
    if (queue === undefined) return undefined;
    const copy = new Copy(this, { ...backend, queue, tableVersion: router.version });
    try {
      if (head.upgrade !== undefined) copy.drop("skipped");
      else if (this.#hasComeBack(head)) copy.drop("failed", "the request is a copy that has come back");
      else if (queue.standby || !queue.serves(backend.port)) copy.drop("asleep");
      else if (this.#isFull(queue)) copy.drop("over-limit", "too many copies or connections are open");
      else this.#send(copy, head);
    } catch (error) {
      copy.crashed(error);
    }
    return copy;
  }

  #hasComeBack({ fields }: RequestHead): boolean {
    return fields.some((field) => field.hasName("via") && field.value.includes(this.#pseudonym));
  }

  #isFull({ lentSlots }: RevisionQueue): boolean {
    const { limits, descriptors } = this.#context;
    if (this.#openCopies >= limits.copies || lentSlots >= limits.revisionCopies) return true;
    // Copies stop long before real requests would run short of descriptors.
    return descriptors.used >= descriptors.limit / 2;
  }

  #send(copy: Copy, head: RequestHead): void {
    const { clock, open, pools } = this.#context;
    const endpoint = copy.borrowSlot();
    if (endpoint === undefined) {
      copy.drop("busy");
      return;
    }
    this.#openCopies++;
    open.add(copy);
    // The leader would take a copy for a real request, which waits for a slot and counts as load.
    if (endpoint.handoff !== undefined) {
      copy.drop("not-leader");
      return;
    }
    const nowMs = clock.nowMs();
    const problem = this.#addressProblem(endpoint, nowMs);
    if (problem === undefined) copy.send({ ...head, fields: [...head.fields, this.#via] }, pools.forCopies, nowMs);
    else copy.drop("failed", problem);
  }

  #addressProblem(endpoint: Endpoint, nowMs: number): string | undefined {
    let checked = this.#checked.get(endpoint);
    if (checked === undefined || nowMs - checked.atMs >= ADDRESS_CHECK_MS) {
      checked = { atMs: nowMs, problem: this.#addressRule?.([endpoint])?.message };
      this.#checked.set(endpoint, checked);
    }
    return checked.problem;
  }
}
