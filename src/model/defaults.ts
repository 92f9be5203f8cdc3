// Defaults of `rouse serve` that other commands must agree with.

export const DEFAULT_PROGRESS_DEADLINE_MS = 600_000;
export const DEFAULT_SHUTDOWN_TIMEOUT_MS = 300_000;
export const DEFAULT_CLUSTER_DOMAIN = "cluster.local";
export const DEFAULT_TIMEOUT_SECONDS = 300;
export const DEFAULT_PORTS = { http: 80, https: 443 } as const;

/** The types that a Gateway's own Service may have. The first is the default. */
export const GATEWAY_SERVICE_TYPES = ["LoadBalancer", "NodePort", "ClusterIP"] as const;

/** The names of the Services that `rouse install` puts in front of the gateway's pods. */
export const OWN_SERVICE_NAMES = {
  public: "rouse",
  internal: "rouse-internal",
  peers: "rouse-peers",
  metrics: "rouse-metrics",
};
