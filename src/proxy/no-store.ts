import type { Header } from "../model/routing/route.ts";

export const NO_STORE: Header = ["Cache-Control", "no-store"];

/** CDNs and proxies obey these ahead of `Cache-Control`. The first kind, such as `CDN-Cache-Control`, is RFC 9213. */
export const OVERRIDES_NO_STORE = /-cache-control$|^surrogate-control$|^x-accel-expires$/i;
