import type { ConfigMap, Secret } from "../../model/object.ts";
import { parseChain } from "../../model/tls/certificate.ts";
import { memoized } from "../../model/util/memoized.ts";
import { fieldOf } from "./secrets.ts";

export const CA_FIELD = "ca.crt";
export const DAMAGED_BUNDLE = `${CA_FIELD} is not in PEM form, or one of its certificates is damaged`;

/**
 * The certificates in the object's `ca.crt`, or null if there are none or one is damaged. They are written out anew, so
 * that the TLS library never meets what an editor has put around them. It is a cache, because parsing a bundle takes far
 * longer than the rest of a plan.
 */
export const bundleOf = memoized((object: Secret | ConfigMap): string | null => {
  const certificates = parseChain(
    object.kind === "Secret" ? fieldOf(object, CA_FIELD) : (object.data?.[CA_FIELD] ?? ""),
  );
  return certificates.length === 0 || certificates.includes(undefined) ? null : certificates.join("");
});
