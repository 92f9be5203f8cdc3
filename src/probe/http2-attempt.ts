import type { ClientHttp2Stream, OutgoingHttpHeaders } from "node:http2";
import { formatAddress } from "../model/addresses/address.ts";
import { attempt, type Converse, type Guarded, onceOpen, socketFailure, USER_AGENT } from "./attempt.ts";
import type { ProbeFailure, ProbeTarget } from "./strategy.ts";

/** An `attempt` that makes one HTTP/2 request. `converse` must end the stream. */
export async function attemptInHttp2<Outcome>(
  target: ProbeTarget,
  headers: OutgoingHttpHeaders,
  converse: (stream: ClientHttp2Stream, settle: (outcome: Outcome | ProbeFailure) => void, guarded: Guarded) => void,
): Promise<Outcome | ProbeFailure> {
  // Loaded on first use: most gateways never need it.
  const { connect } = await import("node:http2");
  const origin = `${target.tls ? "https" : "http"}://${formatAddress(target)}`;
  const inSession: Converse<Outcome> = (socket, settle, guarded) => {
    const fail = guarded((error: unknown) => settle(socketFailure(error)));
    const request = (): void => {
      const session = connect(origin, { createConnection: () => socket }).on("error", fail);
      socket.on(
        "close",
        guarded(() => session.destroy()),
      );
      converse(session.request({ ...headers, "user-agent": USER_AGENT }).on("error", fail), settle, guarded);
    };
    onceOpen(socket, guarded(request));
  };
  return attempt(target, inSession, "h2c");
}
