import { expect } from "bun:test";
import { once } from "node:events";
import { connect } from "node:tls";
import { eventually } from "../../support/eventually.ts";
import { becomes } from "../../support/reports.ts";
import { onCleanUp } from "./clean-up.ts";
import { kubectl } from "./cluster.ts";
import { service, workload } from "./workloads.ts";

/** A workload that did not opt in and answers with its name, and its Service. */
export async function plainApp(name, env = {}) {
  return [await workload(name, { replicas: 1, env: { NAME: name, ...env } }), service(name)];
}

/** The name of the workload that answers, or else the status. */
export async function whoAnswers(gateway, ...question) {
  const { status, json } = await gateway.request(...question);
  return json?.name ?? status;
}

export function comesToAnswer(want, gateway, ...question) {
  return eventually(async () => expect(await whoAnswers(gateway, ...question)).toBe(want));
}

export function eventAppears(namespace, name, reason, text = "") {
  return eventually(async () => {
    const event = expect.objectContaining({ reason, message: expect.stringContaining(text) });
    expect(await namespace.events(name)).toContainEqual(event);
  });
}

export function reachesReplicas(namespace, name, replicas, kind = "Deployment") {
  return becomes(() => namespace.get(kind, name), { spec: { replicas } });
}

export function tlsSecret(name, { cert, key }) {
  const stringData = { "tls.crt": cert, "tls.key": key };
  return { apiVersion: "v1", kind: "Secret", type: "kubernetes.io/tls", metadata: { name }, stringData };
}

/** A connection whose certificate has been verified against `cert`. `head` gives the status of a request on it. */
export async function trusting({ addresses }, servername, { cert }) {
  const [host, port] = addresses.https.split(":");
  const socket = connect({ host, port: Number(port), servername, ca: cert });
  await once(socket, "secureConnect");
  async function head(path = "/") {
    socket.write(`HEAD ${path} HTTP/1.1\r\nHost: ${servername}\r\n\r\n`);
    const [bytes] = await once(socket, "data");
    return Number(bytes.toString().split(" ")[1]);
  }
  return { head, [Symbol.dispose]: () => socket.destroy() };
}

export function comesToServe(gateway, servername, certificate) {
  return eventually(async () => {
    using connection = await trusting(gateway, servername, certificate);
    expect(await connection.head()).toBe(200);
  });
}

/** Creates an object that belongs to no namespace, and deletes it at clean-up. */
export async function applyClusterWide(object) {
  const text = JSON.stringify(object);
  await kubectl(["apply", "-f", "-"], text);
  onCleanUp(() => kubectl(["delete", "--ignore-not-found", "-f", "-"], text));
}

/** Gives the gateway's Service an external address, as a cloud's load balancer would. */
export function assignAddress(gateway, ip) {
  return gateway.home.patch("Service", "rouse", { status: { loadBalancer: { ingress: [{ ip }] } } }, "status");
}

export function gatewayApiObject(kind, name, spec) {
  return { apiVersion: "gateway.networking.k8s.io/v1", kind, metadata: { name }, spec };
}
