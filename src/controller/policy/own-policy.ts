// Reads Rouse's own annotations for guards and affinity, which every kind of route may have.

import { AnnotationReader } from "../../manifest/annotation-reader.ts";
import { authSettings } from "../../manifest/external-auth.ts";
import { describeFindings, Field, quote } from "../../manifest/findings.ts";
import { checkGuardNames } from "../../manifest/guard-placement.ts";
import { guardSettings } from "../../manifest/guards.ts";
import { ANNOTATIONS, POLICY_ANNOTATIONS } from "../../manifest/names.ts";
import { type ApiObject, type Kind, refOf } from "../../model/object.ts";
import type { View } from "../../model/plan.ts";
import { authCheckFor, authorityOf, CALL_HEADERS } from "./auth-call.ts";
import { readPasswords } from "./htpasswd.ts";
import { type PolicyPart, type PolicyReading, policyOf } from "./reading.ts";

const REALM = "Authentication required";

export function ownPolicy(kind: Kind, object: ApiObject, view: View): PolicyReading {
  const source = refOf(kind, object);
  const field = new Field().at("metadata");
  checkGuardNames(object.metadata, field);
  const reader = new AnnotationReader(object.metadata.annotations, field.at("annotations"));
  // An error that a part records on the reader refuses all of the object's requests.
  const parts = [ownGuards(reader, source.namespace, view), ownExternalAuth(reader, view), ownAffinity(reader)];
  const { errors, warnings } = field.findings;
  const message = `${describeFindings(errors)}. Its requests get 500 meanwhile.`;
  return {
    policy: policyOf(source, parts),
    refusal: errors.length > 0 ? { reason: "InvalidGuard", message } : undefined,
    causes: errors.map((error) => ({ reason: "InvalidGuard", message: `${describeFindings([error])}.` })),
    problems: warnings.map((warning) => ({
      reason: warning.reason ?? "SettingIgnored",
      message: describeFindings([warning]),
    })),
  };
}

function ownGuards(reader: AnnotationReader, namespace: string, view: View): PolicyPart {
  const { secretName, ...guards } = guardSettings(reader);
  if (secretName === undefined) return { guards };
  const { users, fault } = readPasswords(view, namespace, secretName, "file");
  const field = reader.field(POLICY_ANNOTATIONS.basicAuthSecret);
  if (fault && users) field.invalidValue(fault);
  else if (fault) field.error(fault);
  return { guards: { ...guards, basicAuth: users && { realm: REALM, secret: secretName, users } } };
}

function ownExternalAuth(reader: AnnotationReader, view: View): PolicyPart {
  const settings = authSettings(reader, authCheckFor(view.settings));
  if (settings === undefined) return {};
  const { url } = settings;
  const call = { method: "GET", authority: authorityOf(url, url.port), requestHeaders: CALL_HEADERS, verify: true };
  return { guards: { externalAuth: { ...settings, ...call, alwaysSetCookie: true } } };
}

function ownAffinity(reader: AnnotationReader): PolicyPart {
  const text = reader.text(ANNOTATIONS.affinity)?.trim();
  if (text === "cookie") return { affinity: { by: "cookie", name: "rouse-affinity", path: "/" } };
  // Affinity protects nothing, so a mistake in it is no reason to refuse the route's requests.
  if (text) reader.field(ANNOTATIONS.affinity).warn(`${quote(text)} is not valid and has no effect; write cookie`);
  return {};
}
