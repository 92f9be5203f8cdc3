import { unusedPort } from "../../support/unused-port.ts";
import { Rig } from "./rig.ts";

const HOST = "127.0.0.1";

export function frontRoute(name, gatewayPort, { protocol = "tcp", revision = "app" } = {}) {
  const entrance = `front:team/${name}:5432`;
  return {
    source: { kind: "Service", namespace: "team", name },
    entrances: [entrance],
    host: `${name}.team.svc`,
    path: { type: "prefix", value: "/" },
    targets: [{ weight: 1, backend: { revision, port: "http" } }],
    front: { entrance, port: 5432, gatewayPort, protocol },
  };
}

/** A rig with the front `db` on `frontPort`, which leads to the rig's revision. */
export async function startFront({ protocol, isReplica = () => false, ...options } = {}) {
  const rig = await Rig.start(options);
  const { opened, fronts } = rig.proxy.openPorts({ host: HOST, isReplica, changed() {} });
  rig.opened = opened;
  rig.setFront = (name, routes) => {
    rig.router.replace(name, routes);
    fronts.replace(name, routes);
  };
  rig.frontPort = unusedPort();
  rig.setFront("db", [frontRoute("db", rig.frontPort, { protocol })]);
  return rig;
}
