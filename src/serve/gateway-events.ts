import type { Clock } from "../model/clock.ts";
import { type Faults, guard } from "../model/faults.ts";
import type { GatewayEvent } from "../model/inspector.ts";
import type { PlanSettings } from "../model/plan.ts";
import type { Notice, Platform } from "../model/platform.ts";

interface EventsContext {
  clock: Clock;
  faults: Faults;
  platform: Pick<Platform, "record">;
  settings: Pick<PlanSettings, "capabilities">;
}

/** Sends what happens in a gateway to the admin API's subscribers, and its notices to the platform too. */
export class GatewayEvents {
  readonly #context: EventsContext;
  readonly #listeners = new Set<(event: GatewayEvent) => void>();

  constructor(context: EventsContext) {
    this.#context = context;
  }

  get hasListeners(): boolean {
    return this.#listeners.size > 0;
  }

  subscribe(listener: (event: GatewayEvent) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** For a notice that has been logged already. Standalone, recording it would only log it again. */
  publish(notice: Notice): void {
    if (this.#context.settings.capabilities.storesEvents) this.record(notice);
    else this.#announce(notice);
  }

  record(notice: Notice): void {
    this.#context.platform.record(notice);
    this.#announce(notice);
  }

  emit(event: GatewayEvent): void {
    const onFault = (error: unknown): void => this.#context.faults.report("admin", error);
    for (const listener of this.#listeners) guard(() => listener(event), onFault);
  }

  #announce(notice: Notice): void {
    this.emit({ atMs: this.#context.clock.nowMs(), type: "notice", notice });
  }
}
