import type { ServicePort } from "../core/objects.ts";

type DeclaredProtocol = "http" | "h2c" | "tcp";

const HTTP_WORDS = new Map<string, DeclaredProtocol>([
  ["http", "http"],
  ["kubernetes.io/ws", "http"],
  ["kubernetes.io/h2c", "h2c"],
  ["h2c", "h2c"],
  ["http2", "h2c"],
  ["grpc", "h2c"],
]);

/**
 * What a port says that it speaks. `appProtocol` on either Service comes before the names, which count by their first
 * word, as in `http-api`. A port that says nothing is relayed unread, which is right for every protocol.
 */
export function protocolOf(front: ServicePort, behind: ServicePort | undefined): DeclaredProtocol {
  const appProtocol = front.appProtocol ?? behind?.appProtocol;
  if (appProtocol !== undefined) return HTTP_WORDS.get(appProtocol.toLowerCase()) ?? "tcp";
  return byName(front) ?? byName(behind) ?? "tcp";
}

function byName(port: ServicePort | undefined): DeclaredProtocol | undefined {
  const [word = "", next] = port?.name?.split("-") ?? [];
  if (word === "tcp" || next === "tls") return "tcp";
  // gRPC-Web is made for HTTP/1.
  return word === "grpc" && next === "web" ? "http" : HTTP_WORDS.get(word);
}
