import { truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { locate, pinned } from "./process.ts";

export const HOST = "bench.default.localhost";
export const SLEEPER_HOST = "sleeper.default.localhost";
/** A message of 32 bytes, after its flag and length. */
export const GRPC_MESSAGE = Buffer.concat([Buffer.from([0, 0, 0, 0, 32]), Buffer.alloc(32, "x")]);
const ALWAYS_ONE = { "min-scale": "1", "max-scale": "1" };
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

/** The command that runs an nginx `server` block, in which `:PORT ` stands for the port in the environment. */
function nginxCommand(folder: string, name: string, server: string): string[] {
  const path = join(folder, name);
  writeFileSync(`${path}.template`, nginxConfig(folder, name, server));
  const script = 'sed "s/:PORT /:$PORT /" "$1.template" >"$1.conf" && exec "$0" -e stderr -c "$1.conf"';
  return pinned("others", ["sh", "-c", script, locate("nginx") as string, path]);
}

/** What every proxy forwards to: nginx with canned responses. */
export function workloadCommand(folder: string, protocol: "http1" | "h2c", host = "127.0.0.1"): string[] {
  for (const [name, size] of Object.entries(FILES)) {
    writeFileSync(join(folder, name), "");
    truncateSync(join(folder, name), size);
  }
  const server = `server {
    listen ${host}:PORT ${protocol === "h2c" ? "http2" : ""} backlog=4096;
    default_type application/json;
    location / { add_header Cache-Control no-store; return 200 '{"message":"${"x".repeat(100)}"}'; }
    location /varied/ { add_header ETag $request_id; return 200 '{"message":"${"x".repeat(100)}"}'; }
    location /bench.Echo/ { default_type application/grpc; add_trailer grpc-status 0; return 200 '${"x".repeat(37)}'; }
    location /files/ { alias ${folder}/; sendfile on; }
  }`;
  return nginxCommand(folder, "workload", server);
}

/** The Service that Rouse runs, and whose one instance every proxy forwards to. */
export function workload(folder: string, protocol: "http1" | "h2c", annotations?: Record<string, string>): object {
  const container = { command: workloadCommand(folder, protocol), ports: [{ name: protocol, containerPort: 8080 }] };
  return { ...service("bench", ALWAYS_ONE, container), metadata: { name: "bench", annotations } };
}

/** An auth service that admits everyone. Its answer has no body, so nginx can keep the connection. */
export function authCommand(folder: string): string[] {
  const server = "server { listen 127.0.0.1:PORT backlog=4096; add_header X-User bench; return 204; }";
  return nginxCommand(folder, "auth", server);
}

/** The workload behind the auth service at this host and port. */
export function guardedWorkload(folder: string, authority: string): object {
  const annotations = { "rouse.dev/auth-url": `http://${authority}/auth`, "rouse.dev/auth-response-headers": "X-User" };
  return workload(folder, "http1", annotations);
}

/** The same, where Rouse runs and scales the auth service too. */
export function withScaledAuth(folder: string): object[] {
  const auth = service("auth", ALWAYS_ONE, { command: authCommand(folder) });
  return [guardedWorkload(folder, "auth.default.svc.cluster.local"), auth];
}

/** A Service whose port stays closed until `openSleeper`, so that its requests are held. */
export function sleeper(folder: string): object {
  const server = nginxCommand(folder, "sleeper", "server { listen 127.0.0.1:PORT backlog=4096; return 200 awake; }");
  const command = ["sh", "-c", 'until [ -e "$0" ]; do sleep 0.2; done; exec "$@"', join(folder, "open"), ...server];
  return service("sleeper", { "initial-scale": "0", "max-scale": "1" }, { command });
}

export function openSleeper(folder: string): void {
  writeFileSync(join(folder, "open"), "");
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
