// Reads the references to certificates that Gateways, ListenerSets and BackendTLSPolicies have.
import type { Problem } from "../../model/condition.ts";
import type { ConfigMap, ObjectRef, Secret } from "../../model/object.ts";
import type { View } from "../../model/plan.ts";
import { grantProblem, type Reference } from "../routing/references.ts";
import { joined } from "../status.ts";
import { bundleOf, CA_FIELD, DAMAGED_BUNDLE } from "./ca-bundle.ts";
import { type TlsSecret, tlsSecret } from "./secrets.ts";

/**
 * Reads the Secret that holds a certificate and its key. `reason` is for every problem but a missing ReferenceGrant.
 * The Secret is returned even if it is unusable, so that its last good certificate can be kept.
 */
export function referencedSecret(
  view: View,
  from: ObjectRef,
  reference: Reference,
  reason: string,
): { secret?: TlsSecret; problem?: Problem } {
  const { group, kind, name, namespace = from.namespace } = reference;
  const denied = grantProblem(view, from, reference);
  if (denied) return { problem: denied };
  if (group !== "" || kind !== "Secret") return { problem: { reason, message: `${name} is not a Secret.` } };
  const secret = tlsSecret(view, namespace, name);
  return { secret, problem: secret.problem && { reason, message: secret.problem.message } };
}

/** What a list of `caCertificateRefs` gives. */
export interface CaCertificates {
  /** The certificates of the valid references, in PEM. Absent if none is valid. */
  ca?: string;
  /** For `ResolvedRefs`: what is wrong with each invalid reference. */
  problem?: Problem;
  /** For `Accepted`. Present if no reference is valid. */
  refusal?: Problem;
}

/** Reads `ca.crt` from each ConfigMap or Secret that a Gateway or a BackendTLSPolicy names. */
export function caCertificates(view: View, from: ObjectRef, references: readonly Reference[]): CaCertificates {
  const results = references.map((reference) => readCaReference(view, from, reference));
  // Unlike `join`, `+` copies nothing, so a caller can refuse a huge bundle at no cost.
  const ca = results.filter((result) => typeof result === "string").reduce((all, bundle) => all + bundle, "");
  const problem = joined(results.filter((result) => typeof result !== "string"));
  if (ca !== "") return { ca, problem };
  const message = problem?.message ?? "caCertificateRefs is empty.";
  return { problem, refusal: { reason: "NoValidCACertificate", message } };
}

function readCaReference(view: View, from: ObjectRef, reference: Reference): string | Problem {
  const { group, kind, name, namespace = from.namespace } = reference;
  if (group !== "" || (kind !== "ConfigMap" && kind !== "Secret")) {
    return {
      // The specification has a different word for this on each kind.
      reason: from.kind === "BackendTLSPolicy" ? "InvalidKind" : "InvalidCACertificateKind",
      message: `CA certificates must be in a ConfigMap or a Secret, not in ${group === "" ? kind : `${kind}.${group}`} ${name}.`,
    };
  }
  const denied = grantProblem(view, from, reference);
  if (denied) return denied;
  const invalid = (fault: string): Problem => ({
    reason: "InvalidCACertificateRef",
    message: `${kind} ${namespace}/${name} ${fault}.`,
  });
  const object = view.get<ConfigMap | Secret>(kind, namespace, name);
  if (object === undefined) return invalid("does not exist, or Rouse may not read it");
  if (!object.data?.[CA_FIELD]) return invalid(`is unusable: it has no ${CA_FIELD}`);
  return bundleOf(object) ?? invalid(`is unusable: ${DAMAGED_BUNDLE}`);
}
