import { asSent, consistsOf, FIELD_VALUE, TOKEN } from "../../../../http/grammar.ts";
import { quote } from "../../../../manifest/findings.ts";
import type { ConfigMap } from "../../../../model/object.ts";
import type { Header } from "../../../../model/routing/route.ts";
import type { NginxReader } from "../reader.ts";

/** These leave an instance's own headers room within what clients accept. */
const MAX_HEADERS = 64;
const MAX_BYTES = 16 * 1024;

/** The headers in the ConfigMap that an annotation names. If that cannot be read, the Ingress is refused. */
export function headersInConfigMap(reader: NginxReader, annotation: string): Header[] | undefined {
  const reference = reader.text(annotation);
  if (reference === undefined) return undefined;
  const own = reader.source.namespace;
  const [, namespace = own, name] = reference.match(/^(?:([a-z0-9-]+)\/)?([a-z0-9.-]{1,253})$/) ?? [];
  if (name === undefined)
    return reader.refuse(annotation, `${quote(reference)} names no ConfigMap; write NAMESPACE/NAME`);
  // Otherwise whoever may write an Ingress could read any ConfigMap of the cluster in its responses.
  if (namespace !== own)
    return reader.refuse(annotation, `its ConfigMap is in namespace ${namespace}; copy that into ${own}`);
  const title = `ConfigMap ${namespace}/${name}`;
  const configMap = reader.view.get<ConfigMap>("ConfigMap", namespace, name);
  if (configMap === undefined)
    return reader.refuse(annotation, `${title} does not exist, or Rouse may not read it; create it`);

  const headers = Object.entries(configMap.data ?? {}).map(
    ([header, value]): Header => [header, asSent(String(value).trim())],
  );
  if (headers.length > MAX_HEADERS || headers.flat().join("").length > MAX_BYTES) {
    return reader.refuse(
      annotation,
      `${title} has more than ${MAX_HEADERS} headers or ${MAX_BYTES} bytes; remove some`,
    );
  }
  const [invalid] =
    headers.find(([header, value]) => !consistsOf(header, TOKEN) || !consistsOf(value, FIELD_VALUE)) ?? [];
  if (invalid !== undefined) {
    return reader.refuse(annotation, `${quote(invalid)} in ${title} is no valid header; write its value on one line`);
  }
  return headers;
}
