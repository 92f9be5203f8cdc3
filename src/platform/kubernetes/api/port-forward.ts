import { Duplex } from "node:stream";
import { WebSocket } from "ws";
import type { ApiClient } from "./client.ts";
import { answerOf } from "./http1-transport.ts";
import { PODS, resourcePath } from "./paths.ts";

const PROTOCOL = "v4.channel.k8s.io";
/** The first byte of each message names its channel. The other channel carries the container runtime's errors. */
const DATA_CHANNEL = 0;
/** Each channel begins with the port's number. */
const PORT_BYTES = 2;
const HANDSHAKE_TIMEOUT_MS = 10_000;

export interface PodPort {
  namespace: string;
  pod: string;
  port: number;
}

/**
 * One TCP connection to a pod's port, by way of the API server and the kubelet. It arrives on the pod's loopback
 * interface, so no NetworkPolicy applies. The library's `PortForward` is not used, because it loads the whole generated
 * client, does not end its output with the connection, and drops the API server's reason for a refusal.
 */
export async function forwardPort(api: ApiClient, { namespace, pod, port }: PodPort): Promise<Duplex> {
  const path = `${resourcePath(PODS, namespace, pod)}/portforward`;
  const { url, options } = await api.prepare({ path, query: { ports: port } });
  const socket = new WebSocket(url, PROTOCOL, { ...options, handshakeTimeout: HANDSHAKE_TIMEOUT_MS });
  return new Promise((resolve, reject) => {
    socket.on("error", reject).on("open", () => resolve(streamOf(socket)));
    socket.on("unexpected-response", (request, response) => {
      api
        .throwStatus(answerOf(response.setTimeout(HANDSHAKE_TIMEOUT_MS, () => request.destroy())))
        .catch(reject)
        .finally(() => request.destroy());
    });
  });
}

function streamOf(socket: WebSocket): Duplex {
  const stream = new Duplex({
    allowHalfOpen: false,
    read: () => socket.resume(),
    write: (chunk: Buffer, _, done) => socket.send(Buffer.concat([Buffer.of(DATA_CHANNEL), chunk]), done),
    destroy(error, done) {
      socket.terminate();
      done(error);
    },
  });
  const begun = new Set<number | undefined>();
  socket.on("message", (message: Buffer) => {
    const [channel] = message;
    const bytes = message.subarray(begun.has(channel) ? 1 : 1 + PORT_BYTES);
    begun.add(channel);
    if (bytes.length === 0) return;
    if (channel !== DATA_CHANNEL) stream.destroy(new Error(bytes.toString()));
    else if (!stream.push(bytes)) socket.pause();
  });
  socket.on("error", (error) => stream.destroy(error)).on("close", () => stream.push(null));
  return stream;
}
