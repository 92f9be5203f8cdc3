// Reads a Gateway's `tls.frontend`.
import { hash } from "node:crypto";
import type { Condition } from "../../../model/condition.ts";
import { type ObjectRef, refOf } from "../../../model/object.ts";
import type { View } from "../../../model/plan.ts";
import type { ClientValidation } from "../../../model/routing/client-validation.ts";
import type { Guards } from "../../../model/routing/guards.ts";
import { memoized } from "../../../model/util/memoized.ts";
import { type CaCertificates, caCertificates } from "../../certificates/certificate-refs.ts";
import type { FrontendTls, Gateway, Listener } from "../objects.ts";

const INSECURE_MODE = "AllowInsecureFallback";
/**
 * A handshake names every CA to the client. With more than 64 KiB of names it fails, for the host's open routes too.
 * This much PEM cannot hold that many, however long the names are.
 */
const MAX_CA_BYTES = 80 * 1024;

/** With neither `guards` nor `refusal`, the listener asks for no certificate. */
export interface ListenerValidation extends Omit<CaCertificates, "ca"> {
  /** For each route of the listener. */
  guards?: Guards;
}

type WrittenValidation = NonNullable<FrontendTls["validation"]>;

/** All routes of a Gateway share these guards, so that its CA is kept and hashed once. */
const latestGuards = new WeakMap<WrittenValidation, Guards>();

/** Reads each `validation` once for all the listeners that it holds for, which include those of ListenerSets. */
export function clientValidations(
  gateway: Gateway,
  view: View,
): (listener: Listener) => ListenerValidation | undefined {
  const frontend = gateway.spec?.tls?.frontend;
  const read = memoized((wanted: WrittenValidation) => readValidation(wanted, refOf("Gateway", gateway), view));
  return ({ protocol, port }) => {
    // A port's own entry replaces the default, even if it has no `validation`.
    const wanted = (frontend?.perPort?.find((entry) => entry.port === port)?.tls ?? frontend?.default)?.validation;
    return protocol === "HTTPS" && wanted ? read(wanted) : undefined;
  };
}

function readValidation(wanted: WrittenValidation, source: ObjectRef, view: View): ListenerValidation {
  const { ca, ...problems } = caCertificates(view, source, wanted.caCertificateRefs);
  if (ca === undefined) return problems;
  if (ca.length > MAX_CA_BYTES) {
    const message = `The CA certificates of tls.frontend are more than ${MAX_CA_BYTES / 1024} KiB together.`;
    return {
      problem: { reason: "InvalidCACertificateRef", message },
      refusal: { reason: "NoValidCACertificate", message },
    };
  }
  const latest = latestGuards.get(wanted);
  if (latest?.clientValidation?.ca === ca) return { ...problems, guards: latest };
  const clientValidation: ClientValidation = {
    gateway: `${source.namespace}/${source.name}`,
    ca,
    caDigest: hash("sha256", ca, "base64url"),
    references: wanted.caCertificateRefs.map(
      ({ kind, name, namespace = source.namespace }) => `${kind} ${namespace}/${name}`,
    ),
    optional: wanted.mode === INSECURE_MODE,
  };
  const guards = { source, clientValidation };
  latestGuards.set(wanted, guards);
  return { ...problems, guards };
}

/** The Gateway's `InsecureFrontendValidationMode` condition, which is absent unless it is true. */
export function insecureModeConditions({ spec }: Gateway): Condition[] {
  const frontend = spec?.tls?.frontend;
  const settings = [frontend?.default, ...(frontend?.perPort ?? []).map(({ tls }) => tls)];
  if (!settings.some((tls) => tls?.validation?.mode === INSECURE_MODE)) return [];
  const message = `With ${INSECURE_MODE}, clients without a valid certificate are served too.`;
  return [{ type: "InsecureFrontendValidationMode", status: "True", reason: "ConfigurationChanged", message }];
}
