// What a front Service says about itself. `rouse check` and the Service's planner both read it here.
import { isDnsLabel } from "../model/addresses/dns.ts";
import type { Labels, ObjectMeta } from "../model/object.ts";
import { type Draft, Field, quote } from "./findings.ts";
import { ANNOTATIONS } from "./names.ts";

/** Each port takes a listener on every replica, so one Service may not take them all. */
const MAX_PORTS = 32;

export interface FrontManifest {
  metadata?: Pick<Draft<ObjectMeta>, "name" | "annotations">;
  spec?: Draft<{ type: string; selector: Labels; clusterIP: string; ports: { port: number; protocol: string }[] }>;
}

/** Whether the Service asks to be a front, validly or not. */
export function triesToBeFront({ metadata }: FrontManifest): boolean {
  return metadata?.annotations?.[ANNOTATIONS.frontFor] !== undefined;
}

/** The name of the Service behind this front. Absent if it is no front, or if a mistake keeps it from being one. */
export function readFrontFor(service: FrontManifest, field = new Field()): string | undefined {
  const text = service.metadata?.annotations?.[ANNOTATIONS.frontFor];
  if (text === undefined) return undefined;
  const name = text.trim().toLowerCase();
  const { type, selector, clusterIP, ports } = service.spec ?? {};
  const annotation = field.at("metadata", "annotations", ANNOTATIONS.frontFor);
  const spec = field.at("spec");
  const mistakes: [Field, string][] = [];

  if (!isDnsLabel(name)) {
    mistakes.push([annotation, `${quote(text)} is not valid; write the bare name of one Service in this namespace`]);
  } else if (name === service.metadata?.name) {
    mistakes.push([annotation, "names this Service itself; name the Service that selects the workload's pods"]);
  }
  if (Object.keys(selector ?? {}).length > 0) {
    mistakes.push([spec.at("selector"), "would send connections past the gateway; a front Service has none"]);
  }
  if (type === "ExternalName") {
    mistakes.push([spec.at("type"), "ExternalName has no address of its own; make a front Service a ClusterIP"]);
  } else if (clusterIP === "None") {
    mistakes.push([
      spec.at("clusterIP"),
      "a front Service cannot be headless, as the gateway's ports differ from its own",
    ]);
  } else if (!ports?.length || ports.length > MAX_PORTS) {
    mistakes.push([spec.at("ports"), `a front Service needs from 1 to ${MAX_PORTS} ports`]);
  }
  for (const [at, message] of mistakes) at.invalidValue(message);

  for (const [{ port, protocol }, at] of spec.at("ports").items(ports)) {
    if ((protocol ?? "TCP") === "TCP") continue;
    at.at("protocol").invalidValue(
      `${quote(String(protocol))} on port ${port} is not served; a front carries only TCP`,
    );
  }
  return mistakes.length === 0 ? name : undefined;
}
