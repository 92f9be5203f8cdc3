import { routeSettings } from "../../manifest/settings.ts";
import type { ApiObject } from "../../model/object.ts";
import type { PlanSettings } from "../../model/plan.ts";
import { childName } from "./child-name.ts";
import { namespaceOf } from "./objects.ts";

/** The names by which a Route, or one of its tags, is reached. */
export interface RouteAddress {
  /** The first label of its hosts, and the name of its core Service. */
  name: string;
  /** Absent if the address is cluster-local. */
  publicHost?: string;
  internalHosts: string[];
  url: string;
  internalUrl: string;
}

export function addressName({ metadata }: ApiObject, tag?: string): string {
  return tag ? childName(`${tag}-${metadata.name}`, "") : metadata.name;
}

export function addressOf(
  namespace: string,
  name: string,
  clusterLocal: boolean,
  settings: PlanSettings,
): RouteAddress {
  const short = `${name}.${namespace}`;
  const internal = `${short}.svc.${settings.clusterDomain}`;
  const internalHosts = [short, `${short}.svc`, internal];
  const host = `${short}.${settings.domain.toLowerCase()}`;
  const internalUrl = `http://${internal}`;
  if (clusterLocal || internalHosts.includes(host)) return { name, internalHosts, url: internalUrl, internalUrl };
  return { name, publicHost: host, internalHosts, url: publicUrl(host, settings), internalUrl };
}

/** The URL of a Service or Route. */
export function routeUrl(object: ApiObject, settings: PlanSettings): string {
  return addressOf(namespaceOf(object), object.metadata.name, routeSettings(object).settings.clusterLocal, settings)
    .url;
}

export function publicUrl(host: string, { publicPort }: PlanSettings): string {
  return publicPort === undefined ? `http://${host}` : `http://${host}:${publicPort}`;
}
