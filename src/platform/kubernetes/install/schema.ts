// What `rouse install --values` and the Helm chart accept. The descriptions become the comments of values.yaml.

import { z } from "zod";
import { isImageReference } from "../../../manifest/image.ts";
import { CONTROLLER_SYNTAX, LONGEST_CLASS, LONGEST_CONTROLLER } from "../../../manifest/own-class.ts";
import { isAddressRange } from "../../../model/addresses/address-ranges.ts";
import { DNS_LABEL, DNS_NAME, LONGEST_DNS_LABEL } from "../../../model/addresses/dns.ts";
import { NAME_LABEL } from "../names.ts";
import { MANAGED_FLAGS, managedFlag } from "./managed-flags.ts";

const LABEL_ADVICE = "write lower-case letters, digits and inner dashes";
const NAME_ADVICE = "write lower-case letters, digits, inner dashes and dots";

/** Helm checks these patterns with Go's regular expressions, which have no look-ahead. */
function matching(pattern: string, advice: string): z.ZodString {
  return z.string().regex(new RegExp(`^(${pattern})$`), advice);
}

const toggle = (description: string) => z.boolean().describe(description);
const seconds = (least: number) => z.int().min(least).max(999_999_999);
const name = matching(DNS_NAME, NAME_ADVICE).max(253);
const nameOrNone = matching(`${DNS_NAME}|`, NAME_ADVICE).max(253);
const texts = z.record(z.string(), z.string());
const quantities = z.record(z.string(), z.union([z.string(), z.number()], "write a quantity such as 500m or 256Mi"));
/** A part of a Kubernetes object that is passed on as it is. The API server checks its fields. */
const fields = z.looseObject({});
const nodePort = z.int().min(1).max(65_535).nullable();

function ranges(pattern: string, advice: string): z.ZodArray<z.ZodString> {
  const isValid = (text: string): boolean => new RegExp(pattern).test(text) && isAddressRange(text);
  return z.array(z.string().refine(isValid, advice).meta({ pattern }));
}
const addressesOrRanges = ranges("^[0-9a-fA-F:.]+(/[0-9]+)?$", "write an address or a CIDR range, such as 10.0.0.0/8");
const cidrRanges = ranges("^[0-9a-fA-F:.]+/[0-9]+$", "write a CIDR range, such as 10.0.0.0/8 or 192.0.2.1/32");

const podLabels = z.record(
  z
    .string()
    .refine((key) => key !== NAME_LABEL, "the Deployment selects its pods by this label, so remove it")
    .meta({ not: { const: NAME_LABEL } }),
  z.string(),
);

const MANAGED_FLAG = `^(${Object.keys(MANAGED_FLAGS).join("|")})(=|$)`;
/** A flag's value may be a number, as in `[--max-waiting, 10]`. */
const serveArgument = z
  .union([z.string(), z.number(), z.boolean()], "write a flag or its value")
  .superRefine((argument, context) => {
    const managed = managedFlag(String(argument));
    if (managed) context.addIssue(`set the value ${managed.value} instead, so that ${managed.why}`);
  })
  .meta({ not: { type: "string", pattern: MANAGED_FLAG } });

export const VALUES_SCHEMA = z.strictObject({
  enabled: toggle("Whether to install anything. A parent chart can use it as the dependency's condition."),
  global: fields.describe("Helm gives this to every subchart. Rouse reads nothing from it."),
  namespaceOverride: matching(`${DNS_LABEL}|`, LABEL_ADVICE)
    .max(LONGEST_DNS_LABEL)
    .describe("Where the gateway runs, if not in the release's namespace. With Helm, it must exist."),
  image: z
    .string()
    .refine((text) => text === "" || isImageReference(text), "write [REGISTRY/]NAME[:TAG], with the name in lower case")
    .describe("The image whose entry point is the rouse executable. Required."),
  imagePullSecrets: z.array(z.strictObject({ name })).describe("Secrets for the image's registry: [{name: NAME}]."),
  replicas: z.int().min(1).describe("How many gateway pods to run."),
  domain: name.describe("Knative Services get NAME.NAMESPACE.DOMAIN."),
  namespaces: z
    .array(matching(DNS_LABEL, LABEL_ADVICE).max(LONGEST_DNS_LABEL))
    .refine((names) => new Set(names).size === names.length, "names a namespace twice")
    .meta({ uniqueItems: true })
    .describe("Serve, and have access to, only these namespaces. None means all."),
  knative: toggle("Install and serve the Knative API. Turn it off where Knative is installed."),
  crds: toggle("With knative, install its CRDs. Turn it off where another installation of Rouse has installed them."),
  gatewayApi: toggle("Add a GatewayClass with the name of the IngressClass."),
  servicePerGateway: toggle("Give each Gateway a Service of its own, which can cost a load balancer each."),
  allowHostAccess: toggle("Let revisions use host paths, host namespaces and privileged containers."),
  ingressNginx: toggle("Also serve the classes of ingress-nginx, and carry out its annotations."),
  ingressNginxStatus: toggle(
    "Also replace its address in Ingresses' status, once it has stopped writing that. Needs ingressNginx.",
  ),
  ingressClass: z.strictObject({
    name: matching(DNS_NAME, NAME_ADVICE)
      .max(LONGEST_CLASS, `write at most ${LONGEST_CLASS} characters, since the controller is named after the class`)
      .describe("The class that this installation serves."),
    controller: matching(`${CONTROLLER_SYNTAX}|`, "write a domain and a path, such as example.com/rouse")
      .max(LONGEST_CONTROLLER)
      .describe("Its controller. Empty means rouse.dev/gateway for the class rouse, else rouse.dev/gateway-NAME."),
    default: toggle("Make it the class of Ingresses that name none."),
  }),
  service: z.strictObject({
    type: z.enum(["LoadBalancer", "NodePort", "ClusterIP"]).describe("The type of Service rouse."),
    annotations: texts.describe("Its annotations, by which a cloud's load balancer is configured."),
    externalTrafficPolicy: z.enum(["", "Cluster", "Local"]).describe("Local keeps clients' addresses."),
    loadBalancerClass: z.string().describe("Which controller makes the load balancer."),
    loadBalancerSourceRanges: cidrRanges.describe("The CIDR ranges that may reach the load balancer. None means all."),
    nodePorts: z
      .strictObject({ http: nodePort, https: nodePort })
      .describe("Fixed node ports. Kubernetes chooses those that are null."),
  }),
  trustedProxies: addressesOrRanges.describe(
    "Addresses and CIDR ranges whose X-Forwarded-* and Forwarded headers are kept.",
  ),
  proxyProtocol: toggle("Let trustedProxies begin a connection with a PROXY header, version 1 or 2."),
  healthPath: matching("/[A-Za-z0-9/._~-]*|", "write a path such as /healthz").describe(
    "A path at which the traffic ports answer a load balancer's health check.",
  ),
  clientIdleTimeoutSeconds: seconds(1).nullable().describe("How long an idle client connection is kept."),
  shutdownDelaySeconds: seconds(0)
    .nullable()
    .describe("How long a stopping pod goes on accepting connections. The pod's grace period follows it."),
  shutdownTimeoutSeconds: seconds(0).describe(
    "How long requests get to finish when a gateway pod stops. The pod's grace period follows it.",
  ),
  defaultCertificate: z.strictObject({
    secretName: nameOrNone.describe("A kubernetes.io/tls Secret, for hosts that have no certificate of their own."),
  }),
  adminToken: z.strictObject({
    secretName: nameOrNone.describe("A Secret with the bearer token that the admin API and /metrics require."),
    key: matching("[A-Za-z0-9._-]+", "write letters, digits, dots, dashes and underscores").describe(
      "The token's key in that Secret.",
    ),
  }),
  serviceMonitor: z.strictObject({
    enabled: toggle("Add a ServiceMonitor. The Prometheus Operator's CRDs must be installed."),
    labels: texts.describe("Labels by which your Prometheus selects it."),
    interval: matching("([0-9]+(ms|s|m|h))*", "write a duration such as 30s").describe("How often to scrape."),
  }),
  networkPolicy: z.strictObject({
    enabled: toggle("Close the admin and peer ports to other pods."),
    adminFrom: z
      .array(z.strictObject({ namespaceSelector: fields, podSelector: fields, ipBlock: fields }).partial())
      .describe("Who may still reach the admin port, which has the metrics, as the peers of a NetworkPolicy."),
  }),
  memoryMib: z.int().min(1).describe("The memory that each gateway pod requests, in MiB."),
  resources: z
    .strictObject({ requests: quantities, limits: quantities })
    .partial()
    .describe("Laid over requests of 100m of CPU and memoryMib. There are no limits unless you set them."),
  nodeSelector: texts.describe("The labels of the nodes that may run the pods."),
  tolerations: z
    .array(
      z
        .strictObject({
          key: z.string(),
          operator: z.string(),
          value: z.string(),
          effect: z.string(),
          tolerationSeconds: z.int(),
        })
        .partial(),
    )
    .describe("The pods' tolerations."),
  affinity: z
    .strictObject({ nodeAffinity: fields, podAffinity: fields, podAntiAffinity: fields })
    .partial()
    .describe("The pods' affinity. Without it they are still spread over nodes and zones."),
  priorityClassName: nameOrNone.describe("The pods' PriorityClass."),
  podAnnotations: texts.describe("Annotations for the pods."),
  podLabels: podLabels.describe("More labels for the pods."),
  podSecurityContext: fields.describe("Laid over runAsNonRoot and the RuntimeDefault seccomp profile."),
  extraEnv: z
    .array(z.strictObject({ name: z.string(), value: z.string().optional(), valueFrom: fields.optional() }))
    .describe("More environment variables for the gateway."),
  extraVolumes: z.array(z.looseObject({ name: z.string() })).describe("More volumes for the pods."),
  extraVolumeMounts: z
    .array(z.looseObject({ name: z.string(), mountPath: z.string() }))
    .describe("Where the gateway mounts them."),
  uninstallHook: z
    .enum(["auto", "always", "never"])
    .describe("Whether helm uninstall wakes sleepers first. With auto, helm template leaves that hook out."),
  serveArgs: z.array(serveArgument).describe("More flags for rouse serve."),
});
