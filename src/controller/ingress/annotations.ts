import { ANNOTATIONS, AUTOSCALING_PREFIX, ROUSE_PREFIX } from "../../manifest/names.ts";
import type { Problem } from "../../model/condition.ts";
import type { Ingress } from "./objects.ts";

/** Families of annotations that a user may expect to act on an Ingress, and why they do not. */
const NOT_READ: [prefixes: string[], why: string][] = [
  [[ROUSE_PREFIX, AUTOSCALING_PREFIX], "scaling is set on the Deployment or StatefulSet"],
  [["nginx.ingress.kubernetes.io/"], "Rouse does not read the annotations of ingress-nginx"],
];

export function readAnnotations({ metadata }: Ingress): { httpsRedirect: boolean; problems: Problem[] } {
  const { [ANNOTATIONS.httpsRedirect]: redirect = "false", ...others } = metadata.annotations ?? {};
  const problems: Problem[] = [];
  if (redirect !== "true" && redirect !== "false") {
    problems.push({ reason: "InvalidAnnotation", message: `${ANNOTATIONS.httpsRedirect} must be "true" or "false".` });
  }
  for (const [prefixes, why] of NOT_READ) {
    const names = Object.keys(others).filter((name) => prefixes.some((prefix) => name.startsWith(prefix)));
    if (names.length > 0)
      problems.push({ reason: "SettingIgnored", message: `${names.join(", ")}: no effect; ${why}.` });
  }
  return { httpsRedirect: redirect === "true", problems };
}
