import { type Draft, type Field, quote } from "./findings.ts";
import type { TrafficTarget } from "./knative.ts";

/** A Service's entries follow its own Configuration, whereas a Route's must name the Configuration that they follow. */
export function checkTraffic(
  traffic: Draft<TrafficTarget[]> | undefined,
  field: Field,
  owner: "Service" | "Route",
): void {
  const targets = field.items(traffic);
  if (targets.length === 0 && owner === "Service") return;
  const total = targets.reduce((sum, [{ percent }]) => sum + (percent ?? 0), 0);
  if (total !== 100) field.error(`the percents sum to ${total}; make them sum to 100`);

  const tags = new Set<string>();
  for (const [{ tag, url, revisionName, configurationName, latestRevision }, at] of targets) {
    if (tag && tags.has(tag)) at.at("tag").error(`another entry has the tag ${quote(tag)}; rename one`);
    if (tag) tags.add(tag);
    if (url !== undefined) at.at("url").error("is only reported in status; remove it");
    if (latestRevision === true && revisionName) {
      at.at("latestRevision").error("cannot be true together with revisionName; remove one");
    } else if (latestRevision === false && !revisionName) {
      at.at("revisionName").error("is missing; name a revision, or set latestRevision: true");
    }
    if (owner === "Service" && configurationName) {
      at.at("configurationName").error("is only for a Route; write latestRevision: true");
    } else if (owner === "Route" && !revisionName === !configurationName) {
      at.error("must have exactly one of revisionName and configurationName");
    }
  }
}
