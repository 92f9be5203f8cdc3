import { connect } from "node:net";
import type { Clock } from "../model/clock.ts";
import { type CloseReason, socketCloseReason, timedOut } from "./close-reason.ts";
import { SILENCE_MS } from "./protocol.ts";

/** Opens a connection and closes it again. Resolves with the reason if the connection fails. */
export function checkPort(host: string, port: number, clock: Clock): Promise<CloseReason | undefined> {
  return new Promise((resolve) => {
    const socket = connect({ host, port });
    const cancelTimeout = clock.after(SILENCE_MS, () => settle(timedOut(SILENCE_MS)));
    function settle(failure?: CloseReason): void {
      cancelTimeout();
      socket.destroy();
      resolve(failure);
    }
    socket.on("connect", () => settle()).on("error", (error) => settle(socketCloseReason(error)));
  });
}
