import { connect } from "node:net";
import { join } from "node:path";
import { tempFolder } from "../support/temp-folder.ts";

const PORT = [0x82, 0x23];

/**
 * An API server that has Leases and forwards ports, for what a real one does not do on demand. `leases` has each
 * namespace's spec, and `pods` the admin server of each pod. The namespaces in `installed` have a ClusterRole.
 * `meddle` may give a status to refuse a call with. With `tls`, as `Bun.serve` takes it, `cluster` and `user` are those
 * of the kubeconfig.
 */
export async function forwardingCluster({
  leases = {},
  pods = {},
  installed = Object.keys(leases),
  namespace,
  meddle = () => {},
  tls,
  cluster = { "insecure-skip-tls-verify": true },
  user = { token: "t" },
}) {
  const refusal = (status, message) => Response.json({ kind: "Status", message }, { status });
  const leaseIn = (name) => ({ metadata: { name: "rouse", namespace: name }, spec: leases[name] });
  const forwarded = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    tls,
    fetch(request) {
      const { pathname } = new URL(request.url);
      const status = meddle(pathname);
      if (status) return refusal(status, "refused by the test");
      if (pathname.endsWith("/leases")) return Response.json({ items: Object.keys(leases).map(leaseIn) });
      if (pathname.endsWith("/clusterroles"))
        return Response.json({ items: installed.map((name) => ({ metadata: { name: `${name}-gateway` } })) });
      const [, home, resource, name] = /namespaces\/([^/]+)\/(\w+)\/([^/]+)/.exec(pathname);
      if (resource === "leases") return leases[home] ? Response.json(leaseIn(home)) : refusal(404, "not found");
      if (!pods[name]) return refusal(404, `pods "${name}" not found`);
      forwarded.push(name);
      server.upgrade(request, { data: { port: pods[name].port } });
    },
    websocket: {
      open(socket) {
        const send = (channel, bytes) => socket.send(Buffer.from([channel, ...Buffer.from(bytes)]));
        send(0, PORT);
        send(1, PORT);
        socket.data.pod = connect(socket.data.port, "127.0.0.1")
          .on("data", (bytes) => send(0, bytes))
          .on("error", ({ code }) => send(1, `error forwarding port 9090: ${code}`))
          .on("close", () => socket.close());
      },
      message: (socket, message) => socket.data.pod.write(message.subarray(1)),
      close: (socket) => socket.data.pod.destroy(),
    },
  });
  const folder = tempFolder({
    config: JSON.stringify({
      clusters: [{ name: "c", cluster: { server: server.url.origin, ...cluster } }],
      users: [{ name: "u", user }],
      contexts: [{ name: "c", context: { cluster: "c", user: "u", namespace } }],
      "current-context": "c",
    }),
  });
  return {
    kubeconfig: join(folder.path, "config"),
    origin: server.url.origin,
    leases,
    forwarded,
    [Symbol.asyncDispose]: () => Promise.all([server.stop(true), folder[Symbol.dispose]()]),
  };
}

/** A Lease's spec. A leader that stops leaves it with no holder. */
export function ledBy(pod, agoMs = 0) {
  return { holderIdentity: pod && `${pod}_0a1b2c3d4e5f`, renewTime: new Date(Date.now() - agoMs).toISOString() };
}
