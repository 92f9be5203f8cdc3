import type { Guards } from "../../../model/routing/guards.ts";
import type { Filter, Refusal } from "../filter.ts";
import { sharedRanges } from "./shared-ranges.ts";

const DENIED: Refusal = { kind: "refuse", cause: "source-denied" };

export function sourceLists({ allowSources, denySources }: Guards): Filter | undefined {
  if (allowSources === undefined && denySources === undefined) return undefined;
  const allowed = allowSources && sharedRanges(allowSources);
  const denied = denySources && sharedRanges(denySources);
  return {
    onRequest({ client, address }) {
      const ip = client.ipOf(address);
      return ip === undefined || denied?.hasIp(ip) || allowed?.hasIp(ip) === false ? DENIED : undefined;
    },
  };
}
