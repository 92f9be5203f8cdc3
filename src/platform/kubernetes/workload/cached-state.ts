import type { WorkloadState } from "../../../model/platform.ts";

/**
 * A workload's state, computed on demand and kept until something changes. A burst of changes calls `onChange` once.
 */
export class CachedState {
  readonly #compute: () => WorkloadState | undefined;
  readonly #onChange: () => void;
  readonly #unsubscribe: () => void;
  #known: { state: WorkloadState | undefined } | undefined;
  #notifying = false;
  #closed = false;

  constructor(
    compute: () => WorkloadState | undefined,
    subscribe: (changed: () => void) => () => void,
    onChange: () => void,
  ) {
    this.#compute = compute;
    this.#onChange = onChange;
    this.#unsubscribe = subscribe(() => this.changed());
  }

  get(): WorkloadState | undefined {
    this.#known ??= { state: this.#compute() };
    return this.#known.state;
  }

  changed(): void {
    this.#known = undefined;
    if (this.#notifying) return;
    this.#notifying = true;
    queueMicrotask(() => {
      this.#notifying = false;
      if (!this.#closed) this.#onChange();
    });
  }

  close(): void {
    this.#closed = true;
    this.#unsubscribe();
  }
}
