const UNIT_MS: Record<string, number> = {
  ns: 1e-6,
  us: 1e-3,
  µs: 1e-3,
  μs: 1e-3,
  ms: 1,
  s: 1_000,
  m: 60_000,
  h: 3_600_000,
};
const TERM = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|μs|ms|s|m|h)/gy;

/** Milliseconds from Go's syntax (`90s`, `1m30s`, `1.5h`, `0`), or undefined if the text is not a duration. */
export function parseDuration(text: string): number | undefined {
  const unsigned = text.replace(/^[+-]/, "");
  if (unsigned === "0") return 0;
  let totalMs = 0;
  let consumed = 0;
  for (const [term, amount, unit = ""] of unsigned.matchAll(TERM)) {
    totalMs += Number(amount) * (UNIT_MS[unit] ?? 0);
    consumed += term.length;
  }
  if (consumed === 0 || consumed < unsigned.length) return undefined;
  // Go counts whole nanoseconds, which also keeps 1.1h a whole number of seconds.
  const roundedMs = Math.round(totalMs * 1e6) / 1e6;
  return text.startsWith("-") ? 0 - roundedMs : roundedMs;
}

/** The shortest exact form in one unit, which `parseDuration` reads back. */
export function formatDuration(durationMs: number): string {
  if (durationMs === 0) return "0s";
  if (durationMs % 3_600_000 === 0) return `${durationMs / 3_600_000}h`;
  return durationMs % 1_000 === 0 ? `${durationMs / 1_000}s` : `${durationMs}ms`;
}
