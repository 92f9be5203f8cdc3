// Source lists, basic auth and `satisfy`.

import { quote } from "../../../../manifest/findings.ts";
import { rangesFault } from "../../../../manifest/guards.ts";
import { isObjectName } from "../../../../manifest/names.ts";
import { rangesIn } from "../../../../model/addresses/address-ranges.ts";
import type { BasicAuth } from "../../../../model/routing/guards.ts";
import { readPasswords } from "../../../policy/htpasswd.ts";
import type { PolicyPart } from "../../../policy/reading.ts";
import { type NginxReader, nginxAnnotation } from "../reader.ts";

export function nginxAccess(reader: NginxReader): PolicyPart {
  const written = (name: string): string | undefined => nginxAnnotation(reader.ingress, name);
  const allowSources = readRanges(reader, "allowlist-source-range", "whitelist-source-range");
  if (allowSources === undefined && written("allowlist-source-range") !== undefined) {
    reader.refuse("allowlist-source-range", "an empty list lets nobody in, as in ingress-nginx; fill it or remove it");
  }
  const satisfy = reader.text("satisfy") ?? "all";
  if (satisfy !== "any" && satisfy !== "all") reader.invalid("satisfy", '"any" or "all"');
  return {
    guards: {
      allowSources,
      denySources: readRanges(reader, "denylist-source-range"),
      basicAuth: readBasicAuth(reader),
      satisfyAny: satisfy === "any" || undefined,
      openToAcme: written("auth-type") || written("auth-url") ? true : undefined,
    },
  };
}

/** Of several spellings of one list, the first that has a value counts. */
export function readRanges(reader: NginxReader, ...names: string[]): string[] | undefined {
  const lists = names.map((name) => ({ name, ranges: rangesIn(reader.text(name) ?? "") }));
  const list = lists.find(({ ranges }) => ranges.length > 0);
  const fault = list && rangesFault(list.ranges);
  if (fault) reader.refuse(list.name, fault);
  return list?.ranges;
}

function readBasicAuth(reader: NginxReader): BasicAuth | undefined {
  const type = reader.text("auth-type");
  const reference = reader.text("auth-secret");
  const layout = reader.text("auth-secret-type") ?? "auth-file";
  const realm = reader.text("auth-realm") ?? "";
  if (type === undefined) {
    if (reference)
      reader.differs("auth-secret", 'it protects nothing, nor did it in ingress-nginx; add auth-type: "basic"');
    return undefined;
  }
  if (type !== "basic") return reader.refuse("auth-type", `${quote(type)} is not supported; use "basic", over HTTPS`);
  if (layout !== "auth-file" && layout !== "auth-map") {
    return reader.refuse("auth-secret-type", `${quote(layout)} is not valid; write "auth-file" or "auth-map"`);
  }
  const { namespace } = reader.source;
  const secret = reference?.startsWith(`${namespace}/`) ? reference.slice(namespace.length + 1) : (reference ?? "");
  if (!isObjectName(secret)) {
    return reader.refuse("auth-secret", `${quote(secret)} is not valid; name a Secret in the Ingress's own namespace`);
  }
  const { users, fault = "" } = readPasswords(reader.view, namespace, secret, layout === "auth-map" ? "map" : "file");
  if (users === undefined) return reader.refuse("auth-secret", fault);
  if (fault) reader.differs("auth-secret", fault);
  if (realm === "off")
    reader.differs("auth-realm", 'nginx takes "off" to ask for no password; remove auth-type for that');
  return { realm, secret, users };
}
