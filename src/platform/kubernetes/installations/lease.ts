// An installation describes itself in one annotation of its Lease, which the leader writes with each renewal.
import { z } from "zod";
import type { Labels } from "../../../model/object.ts";
import type { Versioned } from "../api/object-cache.ts";
import { LEASES } from "../api/paths.ts";
import { LEASE_NAME } from "../names.ts";
import type { Installation } from "./precedence.ts";

export const INSTALLATION = "rouse.dev/installation";
/** An object's annotations may have 256 KiB in all. */
const MOST_WORKLOADS = 20_000;
/** An installation whose Lease has not been renewed for this long is down. */
export const DOWN_AFTER_MS = 60_000;

/** Where to look for installations. RBAC allows a list of Leases only with this selector. */
export const ALL_LEASES = { resource: LEASES, selectors: { fieldSelector: `metadata.name=${LEASE_NAME}` } };

export interface InstallationLease {
  metadata: Versioned["metadata"] & { creationTimestamp?: string; annotations?: Labels };
  spec?: { renewTime?: string };
}

const names = z.array(z.string());
const description = z.object({
  /** Kept here too, so that an installation keeps its place when its Lease is deleted and made again. */
  sinceMs: z.number().optional(),
  namespaces: names,
  serves: names,
  listed: names.default([]),
  workloads: z.string().default(""),
});

/** Absent if the Lease has no description that can be read. An earlier release writes none. */
export function readInstallation(lease: InstallationLease): Installation | undefined {
  const { namespace = "", annotations } = lease.metadata;
  try {
    const { sinceMs, workloads, ...rest } = description.parse(JSON.parse(annotations?.[INSTALLATION] ?? ""));
    const digests = new Set(workloads.split(" ").filter(Boolean));
    return { ...rest, namespace, sinceMs: sinceMs ?? firstRanAtMs(lease), workloads: digests };
  } catch {
    return undefined;
  }
}

/** When the Lease was made. An installation whose Lease does not say counts as the youngest. */
export function firstRanAtMs({ metadata }: InstallationLease): number {
  return Date.parse(metadata.creationTimestamp ?? "") || Number.POSITIVE_INFINITY;
}

/** A Lease that gives no time of renewal does not count as down. */
export function seemsDown({ spec }: Pick<InstallationLease, "spec">, wallMs: number): boolean {
  return wallMs - Date.parse(spec?.renewTime ?? "") >= DOWN_AFTER_MS;
}

/** A list that is too long is left out. The others then take every workload in common namespaces to be in use. */
export function describeInstallation({ sinceMs, namespaces, serves, listed, workloads }: Installation): Labels {
  const lists = listed.length > 0 && workloads.size <= MOST_WORKLOADS;
  const written: z.input<typeof description> = {
    sinceMs: Number.isFinite(sinceMs) ? sinceMs : undefined,
    namespaces: [...namespaces],
    serves: [...serves],
    ...(lists && { listed: [...listed], workloads: [...workloads].sort().join(" ") }),
  };
  return { [INSTALLATION]: JSON.stringify(written) };
}
