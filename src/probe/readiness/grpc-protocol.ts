import type { Protocol } from "../../model/workload/revision.ts";
import type { ProbeTarget } from "../strategy.ts";
import type { ReadinessContext } from "./context.ts";

/** How soon to ask again after a failure, which may have been temporary. */
const AFTER_FAILURE_MS = 3_000;
/**
 * How long an answer holds for a backend that we only route to. Behind a Service without a selector, the server at an
 * address can be replaced without our hearing of it.
 */
const AFTER_ANSWER_MS = 30_000;

/**
 * Makes an endpoint's `protocolForGrpc`. The answer is kept for that endpoint only, so each instance is asked itself.
 */
export function grpcProtocolOf(
  address: Pick<ProbeTarget, "host" | "port" | "tls">,
  { checks, unmanaged, fault }: ReadinessContext,
): () => Promise<Protocol> {
  let known: Promise<Protocol> | undefined;
  let expiresAtMs = 0;
  const ask = async (): Promise<Protocol> => {
    expiresAtMs = Number.POSITIVE_INFINITY;
    const protocol = await checks.protocolForGrpc(address).catch(fault);
    if (!protocol) expiresAtMs = checks.clock.nowMs() + AFTER_FAILURE_MS;
    else if (unmanaged) expiresAtMs = checks.clock.nowMs() + AFTER_ANSWER_MS;
    return protocol || "http1";
  };
  return () => {
    if (!known || checks.clock.nowMs() >= expiresAtMs) known = ask();
    return known;
  };
}
