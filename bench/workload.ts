import { truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { locate, pinned } from "./process.ts";

export const HOST = "bench.default.localhost";
const FILES = { "64k": 64 * 1024, "10m": 10 * 1024 * 1024, "1g": 1024 ** 3 };

/** Configures nginx to run as one process, with no log and no file outside `folder`. */
export function nginxConfig(folder: string, name: string, http: string): string {
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (kind) => `${kind}_temp_path ${folder}/${name}-${kind};`,
  );
  return `daemon off; master_process off; pid ${folder}/${name}.pid; error_log stderr;
events { worker_connections 16384; }
http {
  access_log off; keepalive_requests 1000000000; ${temporary.join(" ")}
  ${http}
}
`;
}

/** The Service that Rouse runs, and whose one instance every proxy forwards to: nginx with canned responses. */
export function workload(folder: string, protocol: "http1" | "h2c"): object {
  for (const [name, size] of Object.entries(FILES)) {
    writeFileSync(join(folder, name), "");
    truncateSync(join(folder, name), size);
  }
  const server = `server {
    listen 127.0.0.1:PORT ${protocol === "h2c" ? "http2" : ""} backlog=4096;
    default_type application/json;
    location / { add_header Cache-Control no-store; return 200 '{"message":"${"x".repeat(100)}"}'; }
    location /varied/ { add_header ETag $request_id; return 200 '{"message":"${"x".repeat(100)}"}'; }
    location /bench.Echo/ { default_type application/grpc; add_trailer grpc-status 0; return 200 '${"x".repeat(37)}'; }
    location /files/ { alias ${folder}/; sendfile on; }
  }`;
  writeFileSync(join(folder, "workload.template"), nginxConfig(folder, "workload", server));
  const script =
    'sed "s/:PORT /:$PORT /" workload.template >workload.conf && exec "$0" -e stderr -c "$PWD/workload.conf"';
  const container = { command: pinned("others", ["sh", "-c", script, locate("nginx") as string]) };
  return service(
    "bench",
    { "min-scale": "1", "max-scale": "1" },
    {
      ...container,
      ports: [{ name: protocol, containerPort: 8080 }],
    },
  );
}

/** A Service that never opens its port, so that its requests are held. */
export function sleeper(): object {
  return service("sleeper", { "initial-scale": "0", "max-scale": "1" }, { command: ["sleep", "3600"] });
}

function service(name: string, scaling: Record<string, string>, container: object): object {
  const annotations = Object.fromEntries(
    Object.entries(scaling).map(([key, value]) => [`autoscaling.knative.dev/${key}`, value]),
  );
  return {
    apiVersion: "serving.knative.dev/v1",
    kind: "Service",
    metadata: { name },
    spec: { template: { metadata: { annotations }, spec: { containers: [container] } } },
  };
}
