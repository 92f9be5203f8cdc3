// Knative Services with one mistake each. `rouse check` and the API server are both held to this list.
import { knativeService } from "../support/workload.ts";

const POD = "spec.template.spec";
const FIRST = `${POD}.containers[0]`;
const image = "example.com/app:1";

export const service = (fields = {}) => knativeService("app", { containers: [{ image }], ...fields });
const container = (fields, pod) => service({ containers: [{ image, ...fields }], ...pod });
const traffic = (...entries) => service({ traffic: entries });
const annotation = (name) => `spec.template.metadata.annotations["${name}"]`;
const scaling = (name, value, hint) => [
  `${name} "${value}"`,
  service({ scaling: { [name]: value } }),
  annotation(`autoscaling.knative.dev/${name}`),
  hint,
];
const mounted = (source) =>
  container({ volumeMounts: [{ name: "data", mountPath: "/data" }] }, { volumes: [{ name: "data", ...source }] });

/** What is wrong, the Service, the field that `rouse check` names, and what the API server's refusal matches. */
export const REFUSED_AT_APPLY = [
  [
    "traffic short of 100",
    traffic({ percent: 60 }, { revisionName: "app-1", percent: 30 }),
    "spec.traffic",
    /sum to 100/,
  ],
  ["traffic with no percent", traffic({ latestRevision: true }), "spec.traffic", /sum to 100/],
  [
    "a negative percent",
    traffic({ percent: 100 }, { percent: -10 }, { percent: 10 }),
    "spec.traffic[1].percent",
    /percent/,
  ],
  ["a repeated tag", traffic({ tag: "a", percent: 100 }, { tag: "a" }), "spec.traffic[1].tag", /unique/],
  ["a tag with a dot", traffic({ tag: "v1.2", percent: 100 }), "spec.traffic[0].tag", /tag/],
  [
    "latest and a name",
    traffic({ latestRevision: true, revisionName: "a", percent: 100 }),
    "spec.traffic[0].latestRevision",
    /latestRevision/,
  ],
  [
    "neither latest nor a name",
    traffic({ latestRevision: false, percent: 100 }),
    "spec.traffic[0].revisionName",
    /latestRevision/,
  ],
  [
    "a configurationName",
    traffic({ configurationName: "a", percent: 100 }),
    "spec.traffic[0].configurationName",
    /only for a Route/,
  ],
  ["a url in traffic", traffic({ url: "http://a", percent: 100 }), "spec.traffic[0].url", /url/],
  ["a name that begins with a digit", service({ metadata: { name: "1app" } }), "metadata.name", /metadata.name/],
  ["a name of 64 letters", service({ metadata: { name: "a".repeat(64) } }), "metadata.name", /metadata.name/],
  [
    "another Service's revision name",
    service({ revisionName: "other-1" }),
    "spec.template.metadata.name",
    /own name and a dash/,
  ],
  ["no containers", service({ containers: [] }), `${POD}.containers`, /containers/],
  ["no image", service({ containers: [{ name: "app" }] }), `${FIRST}.image`, /needs an image/],
  ["an unknown field", container({ comand: ["x"] }), `${FIRST}.comand`, /unknown field/],
  ["two ports", container({ ports: [{ containerPort: 80 }, { containerPort: 81 }] }), `${FIRST}.ports`, /ports/],
  ["a port named http", container({ ports: [{ name: "http", containerPort: 80 }] }), `${FIRST}.ports[0].name`, /h2c/],
  ["port 65536", container({ ports: [{ containerPort: 65_536 }] }), `${FIRST}.ports[0].containerPort`, /65535/],
  ["a UDP port", container({ ports: [{ containerPort: 80, protocol: "UDP" }] }), `${FIRST}.ports[0].protocol`, /TCP/],
  [
    "a host port",
    container({ ports: [{ containerPort: 80, hostPort: 80 }] }),
    `${FIRST}.ports[0].hostPort`,
    /hostPort.*not allowed/,
  ],
  ["two containers and no port", service({ containers: [{ image }, { image }] }), `${POD}.containers`, /exactly one/],
  [
    "two containers with ports",
    service({ containers: [80, 81].map((containerPort) => ({ image, ports: [{ containerPort }] })) }),
    `${POD}.containers[1].ports`,
    /exactly one/,
  ],
  [
    "an init container's port on the node",
    service({ initContainers: [{ image, ports: [{ containerPort: 1, hostPort: 1 }] }] }),
    `${POD}.initContainers[0].ports[0].hostPort`,
    /initContainers/,
  ],
  [
    "a probe's unknown scheme",
    container({ readinessProbe: { httpGet: { scheme: "h2c" } } }),
    `${FIRST}.readinessProbe.httpGet.scheme`,
    /scheme/,
  ],
  [
    "a bad service account",
    service({ serviceAccountName: "foo@bar.baz" }),
    `${POD}.serviceAccountName`,
    /serviceAccountName/,
  ],
  [
    "a lifecycle hook",
    container({ lifecycle: { preStop: { sleep: { seconds: 1 } } } }),
    `${FIRST}.lifecycle`,
    /lifecycle.*not allowed/,
  ],
  ["a terminal", container({ tty: true }), `${FIRST}.tty`, /tty.*not allowed/],
  ["a node's name", service({ nodeName: "node" }), `${POD}.nodeName`, /nodeName.*not allowed/],
  [
    "a probe with no action",
    container({ livenessProbe: { periodSeconds: 1 } }),
    `${FIRST}.livenessProbe`,
    /exactly one of/,
  ],
  [
    "a probe with two",
    container({ readinessProbe: { httpGet: {}, tcpSocket: {} } }),
    `${FIRST}.readinessProbe`,
    /exactly one of/,
  ],
  ["PORT in env", container({ env: [{ name: "PORT", value: "1" }] }), `${FIRST}.env[0].name`, /PORT is set by Rouse/],
  ["K_SERVICE in env", container({ env: [{ name: "K_SERVICE", value: "a" }] }), `${FIRST}.env[0].name`, /set by Rouse/],
  [
    "memory in MB",
    container({ resources: { limits: { memory: "512MB" } } }),
    `${FIRST}.resources.limits.memory`,
    /memory/,
  ],
  ["concurrency 1001", service({ containerConcurrency: 1_001 }), `${POD}.containerConcurrency`, /1000/],
  ["a timeout over an hour", service({ timeoutSeconds: 3_601 }), `${POD}.timeoutSeconds`, /3600/],
  ["a host path", mounted({ hostPath: { path: "/srv" } }), `${POD}.volumes[0].hostPath`, /--allow-host-access/],
  ["the host's network", service({ hostNetwork: true }), `${POD}.hostNetwork`, /--allow-host-access/],
  [
    "a privileged init container",
    service({ initContainers: [{ image, securityContext: { privileged: true } }] }),
    `${POD}.initContainers[0].securityContext.privileged`,
    /--allow-host-access/,
  ],
  [
    "autoscaling on the Service",
    service({ metadata: { annotations: { "autoscaling.knative.dev/minScale": "1" } } }),
    'metadata.annotations["autoscaling.knative.dev/minScale"]',
    /belong in spec.template/,
  ],
  [
    "a rollout with no unit",
    service({ metadata: { annotations: { "serving.knative.dev/rollout-duration": "60" } } }),
    'metadata.annotations["serving.knative.dev/rollout-duration"]',
    /rollout-duration must be a duration/,
  ],
  [
    "an unknown visibility",
    service({ metadata: { labels: { "networking.knative.dev/visibility": "private" } } }),
    'metadata.labels["networking.knative.dev/visibility"]',
    /must be cluster-local/,
  ],
  scaling("window", "60", /window must be a duration/),
  scaling("window", "5s", /from 6s to 1h/),
  scaling("window", "6500ms", /whole seconds/),
  scaling("minScale", "1.5", /min-scale must be a whole number/),
  scaling("max-scale", "ten", /max-scale must be a whole number/),
  scaling("target", "0", /at least 0.01/),
  scaling("panic-threshold-percentage", "100", /from 110 to 1000/),
  [
    "max-scale below min-scale",
    service({ scaling: { minScale: 3, "max-scale": 2 } }),
    annotation("autoscaling.knative.dev/max-scale"),
    /at least min-scale/,
  ],
];

/** These get past the API server, and become a False condition. */
export const FOUND_LATER = [
  ["a placeholder for an image", container({ image: "docker.io/{user}/app" }), `${FIRST}.image`],
  [
    "a mount with no volume",
    container({ volumeMounts: [{ name: "a", mountPath: "/a" }] }),
    `${FIRST}.volumeMounts[0].name`,
  ],
  ["a volume with no mount", service({ volumes: [{ name: "a", emptyDir: {} }] }), `${POD}.volumes[0].name`],
  ["a volume with two sources", mounted({ emptyDir: {}, configMap: { name: "a" } }), `${POD}.volumes[0]`],
  [
    "a probe of another port's name",
    container({ readinessProbe: { httpGet: { port: "web" } } }),
    `${FIRST}.readinessProbe.httpGet.port`,
  ],
  [
    "a sidecar's probe with no port",
    service({
      containers: [
        { image, ports: [{ name: "h2c" }] },
        { image, readinessProbe: { tcpSocket: {} } },
      ],
    }),
    `${POD}.containers[1].readinessProbe.tcpSocket.port`,
  ],
  [
    "a sidecar's probe with no action",
    service({
      containers: [
        { image, ports: [{ containerPort: 80 }] },
        { image, readinessProbe: {} },
      ],
    }),
    `${POD}.containers[1].readinessProbe`,
  ],
  [
    "one name for two containers",
    container({ name: "a" }, { initContainers: [{ image, name: "a" }] }),
    `${POD}.initContainers[0].name`,
  ],
  ["an unknown probe strategy", service({ annotations: { "rouse.dev/probe": "ping" } }), annotation("rouse.dev/probe")],
  scaling("metric", "cpu"),
  scaling("class", "vpa.autoscaling.knative.dev"),
  scaling("target-burst-capacity", "-0.5"),
];

/** Uses what Knative keeps behind feature flags, and the edges of the ranges. */
export const DEMANDING = service({
  revisionName: "app-v1",
  scaling: { "initial-scale": 0, window: "1m30s", target: "1e1", maxScale: 0, "min-scale": 2, "scale-down-delay": "0" },
  annotations: { "rouse.dev/min-ready": "0.5s" },
  nodeSelector: { disk: "ssd" },
  tolerations: [{ key: "spot", operator: "Exists" }],
  affinity: { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, preference: {} }] } },
  securityContext: { fsGroup: 1, seccompProfile: { type: "RuntimeDefault" } },
  volumes: [{ name: "token", projected: { sources: [{ serviceAccountToken: { path: "token" } }] } }],
  initContainers: [{ image, restartPolicy: "Always", volumeMounts: [{ name: "token", mountPath: "/token" }] }],
  containers: [
    { image, env: [{ name: "PORT", value: "81" }], readinessProbe: { tcpSocket: { port: 81 } } },
    {
      image: `localhost:5000/app@sha256:${"0".repeat(64)}`,
      ports: [{ containerPort: 9090 }],
      env: [{ name: "POD", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } }],
      resources: { requests: { cpu: 0.5, memory: "1Gi" } },
      livenessProbe: { httpGet: { path: "/", port: "http" } },
    },
  ],
});

/** Names that are left out the way that Helm and Terraform leave them out. */
export const BLANKS = service({
  serviceAccountName: "",
  containers: [{ image, imagePullPolicy: "", ports: [{ containerPort: 8080, protocol: "" }] }],
  traffic: [
    { tag: "", revisionName: "", configurationName: "", latestRevision: true, percent: 100 },
    { tag: "", revisionName: "app-00001" },
  ],
});
BLANKS.spec.template.metadata.name = "";

const probed = (readinessProbe) => container({ readinessProbe });
const initPorts = (...ports) => service({ initContainers: [{ image, restartPolicy: "Always", ports }] });

/** What Knative accepts although Kubernetes or a strict reader would not: the Service, and one that means the same. */
export const LENIENT = [
  ["a scheme in lower case", probed({ httpGet: { scheme: "http" } }), probed({ httpGet: { scheme: "HTTP" } })],
  [
    "a scheme in mixed case",
    container({ livenessProbe: { httpGet: { scheme: "Https" } } }),
    container({ livenessProbe: { httpGet: { scheme: "HTTPS" } } }),
  ],
  ["an empty scheme", probed({ httpGet: { scheme: "" } }), probed({ httpGet: {} })],
  ["an empty readiness probe", probed({}), service()],
  [
    "a readiness probe with no action",
    probed({ periodSeconds: 2 }),
    probed({ periodSeconds: 2, successThreshold: 1, tcpSocket: {} }),
  ],
  [
    "a readiness probe's grace period",
    probed({ httpGet: {}, terminationGracePeriodSeconds: 5 }),
    probed({ httpGet: {} }),
  ],
  [
    "forbidden fields with zero values",
    container(
      {
        stdin: false,
        tty: false,
        terminationMessagePolicy: "",
        ports: [{ containerPort: 8080, hostPort: 0, hostIP: "" }],
      },
      { restartPolicy: "", nodeName: "", hostname: "", subdomain: "" },
    ),
    service(),
  ],
  [
    "an init container's ports",
    initPorts({ name: "metrics", containerPort: 9100 }, { containerPort: 8125, protocol: "UDP", name: "" }),
    initPorts({ name: "metrics", containerPort: 9100 }, { containerPort: 8125, protocol: "UDP" }),
  ],
  [
    "empty annotations",
    service({
      metadata: { annotations: { "serving.knative.dev/rollout-duration": "" } },
      annotations: { "serving.knative.dev/progress-deadline": "" },
      scaling: { "metric-aggregation-algorithm": "" },
    }),
    service(),
  ],
];
