import type { WorkloadState } from "../../../model/platform.ts";

/** A workload's state, worked out when it is asked for. A burst of changes is announced once. */
export class FollowedState {
  readonly #compute: () => WorkloadState | undefined;
  readonly #onChange: () => void;
  readonly #unsubscribe: () => void;
  #known: { state: WorkloadState | undefined } | undefined;
  #announcing = false;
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
    if (this.#announcing) return;
    this.#announcing = true;
    queueMicrotask(() => {
      this.#announcing = false;
      if (!this.#closed) this.#onChange();
    });
  }

  close(): void {
    this.#closed = true;
    this.#unsubscribe();
  }
}
