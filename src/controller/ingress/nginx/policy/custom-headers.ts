import { isRefusedEdit } from "../../../../http/protected-fields.ts";
import type { PolicyPart } from "../../../policy/reading.ts";
import type { NginxReader } from "../reader.ts";
import { headersInConfigMap } from "./config-map-headers.ts";

const NAME = "custom-headers";

/** Such headers often protect a page, as a Content-Security-Policy does, so the Ingress is not served without them. */
export function nginxCustomHeaders(reader: NginxReader): PolicyPart {
  const responseHeaders = headersInConfigMap(reader, NAME);
  const kept = (responseHeaders ?? []).map(([header]) => header).filter(isRefusedEdit);
  if (kept.length > 0) reader.differs(NAME, `a route may not set ${kept.join(", ")}; remove that from its ConfigMap`);
  return { responseHeaders };
}
