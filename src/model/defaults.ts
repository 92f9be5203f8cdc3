// Defaults of `rouse serve` that other commands must agree with.

export const DEFAULT_SHUTDOWN_TIMEOUT_MS = 300_000;
