import type { Probe } from "../model/workload/pod.ts";
import { failure } from "./attempt.ts";
import { probeHttpGet } from "./http-get.ts";
import { probeGrpc } from "./strategies/grpc.ts";
import { probeTcp } from "./strategies/tcp.ts";
import type { ProbeResult, ProbeTarget } from "./strategy.ts";

/**
 * One attempt of a pod's own probe, judged as the kubelet would. It goes to the target alone: the caller resolves the
 * probe's port, and its `host` is ignored, so that a manifest cannot aim the gateway at other machines.
 */
export async function runDeclaredProbe(probe: Probe, target: ProbeTarget): Promise<ProbeResult> {
  if (probe.httpGet) return probeHttpGet(probe.httpGet, target);
  if (probe.grpc) return probeGrpc(target, probe.grpc.service ?? "");
  if (probe.tcpSocket) return probeTcp(target);
  return failure("only httpGet, tcpSocket and grpc probes can be run over the network");
}
