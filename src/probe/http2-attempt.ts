import type { ClientHttp2Stream, OutgoingHttpHeaders } from "node:http2";
import { formatAddress } from "../model/address.ts";
import { attempt, type Guarded, socketFailure } from "./attempt.ts";
import type { ProbeFailure, ProbeTarget } from "./strategy.ts";

/** An `attempt` that makes one h2c request. `converse` must end the stream. */
export async function attemptInHttp2<Outcome>(
  target: ProbeTarget,
  headers: OutgoingHttpHeaders,
  converse: (stream: ClientHttp2Stream, settle: (outcome: Outcome | ProbeFailure) => void, guarded: Guarded) => void,
): Promise<Outcome | ProbeFailure> {
  // Loaded on first use: most gateways never need it.
  const { connect } = await import("node:http2");
  return attempt<Outcome>(target, (socket, settle, guarded) => {
    const fail = guarded((error: unknown) => settle(socketFailure(error)));
    const request = (): void => {
      const session = connect(`http://${formatAddress(target)}`, { createConnection: () => socket }).on("error", fail);
      socket.on(
        "close",
        guarded(() => session.destroy()),
      );
      converse(session.request({ ...headers, "user-agent": "kube-probe/rouse" }).on("error", fail), settle, guarded);
    };
    socket.on("connect", guarded(request));
  });
}
