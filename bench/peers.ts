// Each peer as its manual advises for speed: one worker, upstream keep-alive, no access log. Like Rouse, each routes
// by host and tells the workload who the client is.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { CALL_VARIABLES } from "../src/controller/policy/auth-call.ts";
import { HOST, nginxConfig } from "./workload.ts";

export interface Protocols {
  client: "http1" | "h2c" | "http1-tls" | "h2-tls";
  upstream: "http1" | "h2c";
  /** Whether responses are large, in which case HAProxy is configured to splice them. */
  largeBodies?: boolean;
  /** What the route does besides forwarding. Of the peers, only nginx is configured for it. */
  policy?: "auth" | "auth-scaled" | "rewrite";
}

export function usesTls(client: Protocols["client"]): boolean {
  return client.endsWith("-tls");
}

export interface Setup extends Protocols {
  /** Holds `tls.crt` and `tls.key`. */
  folder: string;
  /** Where the peer listens. Absent for loopback. */
  host?: string;
  port: number;
  workloadPort: number;
  /** Absent for loopback. */
  workloadHost?: string;
  authPort?: number;
}

const LOOPBACK = "127.0.0.1";

export const REWRITE = {
  allowed: ["10.0.0.0/8", "192.168.0.0/16", "127.0.0.0/8"],
  path: "/api/v[0-9]+(/|$)(.*)",
  target: "/$2",
};

/** Rouse and ingress-nginx both send one, to the workload and to the auth service. */
const REQUEST_ID = "proxy_set_header X-Request-ID $request_id;";

/** What nginx tells the auth service is what Rouse does. */
const AUTH_LOCATION = `location = /auth {
  internal; proxy_pass http://auth/auth; proxy_http_version 1.1; proxy_set_header Connection "";
  proxy_pass_request_body off; proxy_set_header Content-Length ""; ${REQUEST_ID}
  ${Object.entries(CALL_VARIABLES)
    .map(([name, value]) => `proxy_set_header ${name} ${value};`)
    .join(" ")}
}`;

/** The location of the workload, and its directives for the policy. */
const NGINX_POLICIES = {
  none: ["/", ""],
  auth: ["/", `auth_request /auth; auth_request_set $user $upstream_http_x_user; proxy_set_header X-User $user;`],
  rewrite: [
    `~* "^${REWRITE.path}"`,
    `${REWRITE.allowed.map((range) => `allow ${range};`).join(" ")} deny all;
     proxy_set_header X-Real-IP $remote_addr; proxy_set_header X-Forwarded-Port $server_port;
     proxy_set_header X-Forwarded-Scheme $scheme; proxy_set_header X-Scheme $scheme;
     rewrite "(?i)${REWRITE.path}" ${REWRITE.target} break;`,
  ],
};

/** Writes the peer's configuration, and returns its arguments. */
type Configure = (setup: Setup) => string[];

function written(folder: string, name: string, text: string): string {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

function nginxUpstream(name: string, port: number, host = LOOPBACK): string {
  return `upstream ${name} { server ${host}:${port}; keepalive 256; keepalive_requests 1000000000; }`;
}

const nginx: Configure = (setup) => {
  const { folder, host = LOOPBACK, port, workloadHost, workloadPort, authPort, client, upstream, policy } = setup;
  const [location, directives] = NGINX_POLICIES[policy === "auth-scaled" ? "auth" : (policy ?? "none")];
  const tls = `ssl_certificate ${folder}/tls.crt; ssl_certificate_key ${folder}/tls.key; ssl_protocols TLSv1.3;`;
  const module = upstream === "h2c" ? "grpc" : "proxy";
  const pass =
    upstream === "h2c"
      ? "grpc_pass grpc://workload;"
      : `proxy_pass http://workload; proxy_http_version 1.1; proxy_set_header Connection "";
         proxy_max_temp_file_size 0; proxy_buffer_size 64k; proxy_buffers 8 64k;`;
  const http = `${nginxUpstream("workload", workloadPort, workloadHost)}
  ${authPort ? nginxUpstream("auth", authPort) : ""}
  server {
    listen ${host}:${port} ${{ http1: "", h2c: "http2", "http1-tls": "ssl", "h2-tls": "ssl http2" }[client]} backlog=4096;
    server_name ${HOST};
    ${usesTls(client) ? tls : ""}
    ${authPort ? AUTH_LOCATION : ""}
    location ${location} {
      ${directives}
      ${policy ? REQUEST_ID : ""}
      ${pass}
      ${module}_set_header Host $http_host;
      ${module}_set_header X-Forwarded-For $remote_addr;
      ${module}_set_header X-Forwarded-Proto $scheme;
    }
  }`;
  return ["-e", "stderr", "-c", written(folder, "nginx.conf", nginxConfig(folder, "nginx", http))];
};

const haproxy: Configure = (setup) => {
  const { folder, host = LOOPBACK, port, workloadHost = LOOPBACK, workloadPort, client, upstream, largeBodies } = setup;
  const tls = `ssl crt ${folder}/tls.crt alpn h2,http/1.1`;
  const bind = { http1: "", h2c: "proto h2", "http1-tls": tls, "h2-tls": tls }[client];
  const config = `global
  nbthread 1
  ssl-load-extra-del-ext
  ${largeBodies ? "tune.pipesize 524288" : ""}
defaults
  mode http
  ${largeBodies ? "option splice-response" : ""}
  timeout connect 5s
  timeout client 75s
  timeout server 300s
frontend clients
  bind ${host}:${port} ${bind}
  option forwardfor
  http-request set-header X-Forwarded-Proto ${usesTls(client) ? "https" : "http"}
  use_backend workload if { req.hdr(host),field(1,:) -i ${HOST} }
backend workload
  http-reuse always
  server only ${workloadHost}:${workloadPort} ${upstream === "h2c" ? "proto h2" : ""}
`;
  return ["-db", "-f", written(folder, "haproxy.cfg", config)];
};

const traefik: Configure = ({ folder, port, workloadPort, client, upstream }) => {
  const url = `${upstream === "h2c" ? "h2c" : "http"}://127.0.0.1:${workloadPort}`;
  const routes = {
    http: {
      routers: { bench: { rule: `Host(\`${HOST}\`)`, service: "workload", tls: usesTls(client) ? {} : undefined } },
      services: { workload: { loadBalancer: { servers: [{ url }] } } },
    },
    tls: { certificates: [{ certFile: `${folder}/tls.crt`, keyFile: `${folder}/tls.key` }] },
  };
  return [
    `--entrypoints.web.address=127.0.0.1:${port}`,
    `--providers.file.filename=${written(folder, "traefik.yaml", JSON.stringify(routes))}`,
    "--serverstransport.maxidleconnsperhost=256",
    "--global.checknewversion=false",
    "--global.sendanonymoususage=false",
  ];
};

/** The other proxies that Rouse is compared with, by the name of their executable. */
export const PEERS: Record<string, Configure> = { nginx, haproxy, traefik };
