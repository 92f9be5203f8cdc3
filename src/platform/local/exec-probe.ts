import type { Clock } from "../../model/clock.ts";
import type { ProbeResult } from "../../probe/strategy.ts";
import { type Command, startProcessGroup } from "./process-group.ts";

/** One attempt of an exec probe. It passes if the command exits with code 0 before the timeout. */
export async function runExecProbe(
  command: Command,
  { clock, timeoutMs, signal }: { clock: Clock; timeoutMs: number; signal: AbortSignal },
): Promise<ProbeResult> {
  const { start, ended, kill } = await startProcessGroup(command, clock);
  if (start === "shortage") return { ok: false, detail: (await ended).output, local: true };
  if (signal.aborted) kill();
  let timedOut = false;
  const cancelTimeout = clock.after(timeoutMs, () => {
    timedOut = true;
    kill();
  });
  signal.addEventListener("abort", kill);
  const { code, output } = await ended;
  signal.removeEventListener("abort", kill);
  cancelTimeout();
  if (code === 0) return { ok: true };
  return { ok: false, detail: timedOut ? `no exit within ${timeoutMs} ms` : output || `exit code ${code}` };
}
