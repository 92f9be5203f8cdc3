import { attempt } from "../attempt.ts";
import type { ProbeResult, ProbeTarget } from "../strategy.ts";

/** Passes when the port accepts a connection, which says nothing of its protocol. */
export function probeTcp(target: ProbeTarget): Promise<ProbeResult> {
  return attempt<ProbeResult>(target, (socket, settle) => socket.on("connect", () => settle({ ok: true })));
}
