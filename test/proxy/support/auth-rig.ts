import { createServer } from "node:http";
import { STANDALONE_CAPABILITIES } from "../../../src/model/capabilities.ts";
import { object, plan, SETTINGS, service } from "../../controller/routes/support.ts";
import { request } from "../../support/request.ts";
import { HOST, Rig } from "./rig.ts";

export const NGINX_PREFIX = "nginx.ingress.kubernetes.io/";

/** The guards that these annotations give. Standalone, they may name the tests' servers on loopback. */
export function policyOf(settings, prefix = "rouse.dev/") {
  const annotations = Object.fromEntries(Object.entries(settings).map(([name, value]) => [prefix + name, value]));
  const defaultBackend = { service: { name: "web", port: { number: 80 } } };
  const ingress = object("Ingress", "web", { ingressClassName: "rouse", defaultBackend }, { annotations });
  const { routes, reasons } = plan(ingress, [service("web")], {
    settings: { ...SETTINGS, ingressNginx: prefix === NGINX_PREFIX, capabilities: STANDALONE_CAPABILITIES },
  });
  if (reasons.length > 0) throw new Error(`the annotations are not all valid: ${reasons}`);
  return { guards: routes[0].policy.guards.map((it) => ({ ...it, source: { ...it.source, namespace: "default" } })) };
}

/** An auth service that answers as the request's `Answer` header says: a status, and headers as JSON. */
export function authService(calls) {
  return (incoming, response) => {
    const { method, url, headers, socket } = incoming;
    calls.push({ method, url, headers, clientPort: socket.remotePort });
    const [status, fields] = JSON.parse(headers.answer ?? "[200]");
    response.writeHead(status, fields).end("A body that nobody reads.");
  };
}

export const answer = (status, fields = {}) => ({ answer: JSON.stringify([status, fields]) });

export const outcome = ({ status, headers }) => [status, headers["rouse-error"]];
export const FAILED = [500, "auth-failed"];

/** A workload that answers with the headers that it got, and with the status that `?status=` asks for. */
export function echo({ url, headers }, response) {
  response.writeHead(Number(/status=(\d+)/.exec(url)?.[1] ?? 200), { "content-type": "application/json" });
  response.end(JSON.stringify(headers));
}

/** A rig with an auth service outside the gateway. `guard` gives its route these annotations. */
export async function startAuthRig(options) {
  const rig = await Rig.start(options);
  rig.calls = [];
  rig.authPort = await rig.serve(createServer(authService(rig.calls)));
  rig.appPort = (await rig.app(echo)).endpoints.http.port;
  rig.guard = (settings = {}, prefix = undefined, match = {}) => {
    const policy = policyOf({ "auth-url": `http://127.0.0.1:${rig.authPort}/check`, ...settings }, prefix);
    rig.route("app", { policy, ...match });
  };
  rig.get = (headers = {}, path = "/", { host = HOST, ...others } = {}) =>
    request(`127.0.0.1:${rig.port}`, host, path, { headers, ...others });
  return rig;
}
