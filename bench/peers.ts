// Each peer as its manual advises for speed: one worker, upstream keep-alive, no access log. Like Rouse, each routes
// by host and tells the workload who the client is.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { HOST, nginxConfig } from "./workload.ts";

export interface Protocols {
  client: "http1" | "h2c" | "h2-tls";
  upstream: "http1" | "h2c";
  /** Whether responses are large, in which case HAProxy is configured to splice them. */
  largeBodies?: boolean;
}

export interface Setup extends Protocols {
  /** Holds `tls.crt` and `tls.key`. */
  folder: string;
  port: number;
  workloadPort: number;
}

/** Writes the peer's configuration, and returns its arguments. */
type Configure = (setup: Setup) => string[];

function written(folder: string, name: string, text: string): string {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

const nginx: Configure = ({ folder, port, workloadPort, client, upstream }) => {
  const module = upstream === "h2c" ? "grpc" : "proxy";
  const pass =
    upstream === "h2c"
      ? "grpc_pass grpc://workload;"
      : `proxy_pass http://workload; proxy_http_version 1.1; proxy_set_header Connection "";
         proxy_max_temp_file_size 0; proxy_buffer_size 64k; proxy_buffers 8 64k;`;
  const http = `upstream workload { server 127.0.0.1:${workloadPort}; keepalive 256; keepalive_requests 1000000000; }
  server {
    listen 127.0.0.1:${port} ${{ http1: "", h2c: "http2", "h2-tls": "ssl http2" }[client]} backlog=4096;
    server_name ${HOST};
    ssl_certificate ${folder}/tls.crt; ssl_certificate_key ${folder}/tls.key; ssl_protocols TLSv1.3;
    location / {
      ${pass}
      ${module}_set_header Host $http_host;
      ${module}_set_header X-Forwarded-For $remote_addr;
      ${module}_set_header X-Forwarded-Proto $scheme;
    }
  }`;
  return ["-e", "stderr", "-c", written(folder, "nginx.conf", nginxConfig(folder, "nginx", http))];
};

const haproxy: Configure = ({ folder, port, workloadPort, client, upstream, largeBodies }) => {
  const bind = { http1: "", h2c: "proto h2", "h2-tls": `ssl crt ${folder}/tls.crt alpn h2,http/1.1` }[client];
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
  bind 127.0.0.1:${port} ${bind}
  option forwardfor
  http-request set-header X-Forwarded-Proto ${client === "h2-tls" ? "https" : "http"}
  use_backend workload if { req.hdr(host),field(1,:) -i ${HOST} }
backend workload
  http-reuse always
  server only 127.0.0.1:${workloadPort} ${upstream === "h2c" ? "proto h2" : ""}
`;
  return ["-db", "-f", written(folder, "haproxy.cfg", config)];
};

const traefik: Configure = ({ folder, port, workloadPort, client, upstream }) => {
  const url = `${upstream === "h2c" ? "h2c" : "http"}://127.0.0.1:${workloadPort}`;
  const routes = {
    http: {
      routers: { bench: { rule: `Host(\`${HOST}\`)`, service: "workload", tls: client === "h2-tls" ? {} : undefined } },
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
