import type { Plan } from "../model/plan.ts";

/** One plan from those that several planners made for an object. */
export function combinePlans(parts: Plan[]): Plan {
  if (parts.length <= 1) return parts[0] ?? {};
  const times = parts.flatMap((part) => part.againAtMs ?? []);
  return {
    routes: parts.flatMap((part) => part.routes ?? []),
    revisions: parts.flatMap((part) => part.revisions ?? []),
    certificates: parts.flatMap((part) => part.certificates ?? []),
    ports: parts.flatMap((part) => part.ports ?? []),
    service: parts.find((part) => part.service)?.service,
    writes: parts.flatMap((part) => part.writes ?? []),
    repairs: parts.flatMap((part) => part.repairs ?? []),
    notices: parts.flatMap((part) => part.notices ?? []),
    refusals: parts.flatMap((part) => part.refusals ?? []),
    unserved: parts.flatMap((part) => part.unserved ?? []),
    listeners: parts.flatMap((part) => part.listeners ?? []),
    againAtMs: times.length > 0 ? Math.min(...times) : undefined,
  };
}
