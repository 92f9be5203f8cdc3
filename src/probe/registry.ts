import { probeAuto } from "./strategies/auto.ts";
import { probeGrpc } from "./strategies/grpc.ts";
import { probeHttp1 } from "./strategies/http1.ts";
import { probeHttp2 } from "./strategies/http2.ts";
import { probeTcp } from "./strategies/tcp.ts";
import type { ProbeStrategy } from "./strategy.ts";

/** By the name that `rouse.dev/probe` gives. */
export const STRATEGIES: Record<string, ProbeStrategy> = {
  auto: probeAuto,
  tcp: probeTcp,
  http1: probeHttp1,
  http2: probeHttp2,
  grpc: probeGrpc,
};
