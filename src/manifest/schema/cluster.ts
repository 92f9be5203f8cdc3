// As much of each kind of Kubernetes object as the planners read, with the defaults that the API server would fill in.
import { z } from "zod";
import { DNS_LABEL } from "../../model/addresses/dns.ts";
import { annotations, dnsLabelOrEmpty, dnsSubdomain, pattern, text } from "./parts.ts";

const GATEWAY_API = "gateway.networking.k8s.io";

const texts = z.record(text, text);
const port = z.int().min(1).max(65_535);
const list = <T extends z.ZodType>(item: T): z.ZodOptional<z.ZodArray<T>> => z.array(item).optional();
const partial = (shape: z.ZodRawShape): z.ZodOptional => z.looseObject(shape).partial().optional();

const metadata = z.looseObject({
  name: dnsSubdomain,
  namespace: dnsLabelOrEmpty.optional(),
  labels: texts.optional(),
  annotations: annotations.optional(),
  ownerReferences: list(z.looseObject({})),
  managedFields: list(z.looseObject({})),
});
const object = (shape: z.ZodRawShape = {}): z.ZodObject => z.looseObject({ metadata, ...shape });
const loadBalancerStatus = partial({ loadBalancer: partial({ ingress: list(z.looseObject({})) }) });

const servicePort = z
  .strictObject({ name: text, number: port })
  .partial()
  .refine(({ name, number }) => !name !== !number, "needs either a name or a number");

const host = pattern(
  new RegExp(`^((\\*\\.)?${DNS_LABEL}(\\.${DNS_LABEL})*)?$`),
  253,
  "write a DNS name in lower case, with no scheme or port",
);

const ingressBackend = z
  .strictObject({
    service: z.strictObject({ name: text, port: servicePort }),
    resource: z.strictObject({ apiGroup: text.optional(), kind: text, name: text }),
  })
  .partial()
  .refine(({ service, resource }) => !service !== !resource, "needs either a service or a resource");

const ingressPath = z
  .strictObject({
    path: text.optional(),
    pathType: z.enum(["Exact", "Prefix", "ImplementationSpecific"]),
    backend: ingressBackend,
  })
  .refine(
    ({ path, pathType }) => (path ? path.startsWith("/") : pathType === "ImplementationSpecific"),
    'needs a path that begins with "/"',
  );

const ingressSpec = z.strictObject({
  ingressClassName: text.optional(),
  defaultBackend: ingressBackend.optional(),
  rules: list(z.strictObject({ host, http: z.strictObject({ paths: z.array(ingressPath) }) }).partial()),
  tls: list(z.strictObject({ hosts: z.array(host), secretName: text }).partial()),
});

const serviceSpec = partial({
  selector: texts,
  ports: z.array(z.looseObject({ name: text.optional(), port, appProtocol: text.optional() })),
});

const containers = z.array(z.looseObject({ ports: list(z.looseObject({})), command: list(text), args: list(text) }));
const workload = object({
  spec: partial({
    template: partial({
      metadata: partial({ labels: texts, annotations }),
      spec: partial({ containers, initContainers: containers }),
    }),
  }),
});

const reference = (group: string, kind: string): z.ZodObject =>
  z.looseObject({ group: text.default(group), kind: text.default(kind), name: text });
const exact = text.default("Exact");
const valueMatches = list(z.looseObject({ type: exact, name: text, value: text }));
const headers = z.array(z.looseObject({ name: text, value: text }));
const headerModifier = partial({ set: headers, add: headers, remove: z.array(text) });
const filters = list(
  z.looseObject({
    type: text,
    requestHeaderModifier: headerModifier,
    responseHeaderModifier: headerModifier,
    requestRedirect: z.looseObject({ statusCode: z.int().default(302) }).optional(),
    requestMirror: z
      .looseObject({
        backendRef: reference("", "Service").extend({ port: port.optional() }),
        percent: z.int().min(0).max(100).optional(),
        fraction: z.looseObject({ numerator: z.int().min(0), denominator: z.int().min(1).default(100) }).optional(),
      })
      .optional(),
    cors: partial({
      allowOrigins: z.array(text),
      allowMethods: z.array(text),
      allowHeaders: z.array(text),
      exposeHeaders: z.array(text),
      allowCredentials: z.boolean(),
      maxAge: z.int().min(1),
    }),
  }),
);

const duration = pattern(/^(\d{1,5}(h|m|s|ms)){1,4}$/, 28, "write whole numbers with a unit, such as 10s or 1m30s");

function route(match: z.ZodRawShape): z.ZodObject {
  const rule = z.looseObject({
    matches: list(z.looseObject({ headers: valueMatches, ...match })),
    filters,
    timeouts: partial({ request: duration, backendRequest: duration }),
    backendRefs: list(reference("", "Service").extend({ port: port.optional(), weight: z.int().default(1), filters })),
  });
  const parentRefs = list(reference(GATEWAY_API, "Gateway"));
  return object({ spec: z.looseObject({ parentRefs, hostnames: list(text), rules: z.array(rule).default([{}]) }) });
}

const selector = partial({
  matchLabels: texts,
  matchExpressions: z.array(z.looseObject({ key: text, operator: text, values: list(text) })),
});
const namespaces = (...more: string[]): z.ZodOptional =>
  partial({ from: z.enum(["All", "Same", "Selector", ...more]), selector });

const listener = z.looseObject({
  name: text,
  port,
  protocol: text,
  hostname: text.optional(),
  tls: partial({ certificateRefs: z.array(reference("", "Secret")) }),
  allowedRoutes: partial({
    kinds: z.array(z.looseObject({ group: text.default(GATEWAY_API), kind: text })),
    namespaces: namespaces(),
  }),
});

const frontendTls = partial({
  validation: z.looseObject({
    caCertificateRefs: z.array(reference("", "ConfigMap")),
    mode: z.enum(["AllowValidOnly", "AllowInsecureFallback"]).optional(),
  }),
});

const granted = z.array(z.looseObject({ group: text, kind: text }));

export const CLUSTER_SCHEMAS = {
  Ingress: object({ spec: ingressSpec, status: loadBalancerStatus }),
  HTTPRoute: route({
    path: z.looseObject({ type: text.default("PathPrefix"), value: text.default("/") }).optional(),
    queryParams: valueMatches,
  }),
  GRPCRoute: route({
    method: z.looseObject({ type: exact, service: text.optional(), method: text.optional() }).optional(),
  }),
  Service: object({ spec: serviceSpec, status: loadBalancerStatus }),
  Deployment: workload,
  StatefulSet: workload,
  DaemonSet: workload,
  IngressClass: object({ spec: partial({ controller: text }) }),
  GatewayClass: object({ spec: z.looseObject({ controllerName: text }) }),
  Gateway: object({
    spec: z.looseObject({
      gatewayClassName: text,
      listeners: z.array(listener),
      addresses: list(z.looseObject({ type: text.default("IPAddress"), value: text.optional() })),
      allowedListeners: partial({ namespaces: namespaces("None") }),
      infrastructure: partial({ labels: texts, annotations: texts }),
      tls: partial({
        backend: z.looseObject({ clientCertificateRef: reference("", "Secret").optional() }),
        frontend: z.looseObject({ default: frontendTls, perPort: list(z.looseObject({ port, tls: frontendTls })) }),
      }),
    }),
  }),
  ListenerSet: object({
    spec: z.looseObject({ parentRef: reference(GATEWAY_API, "Gateway"), listeners: z.array(listener) }),
  }),
  ReferenceGrant: object({ spec: z.looseObject({ from: granted, to: granted }) }),
  BackendTLSPolicy: object({
    spec: partial({
      targetRefs: z.array(reference("", "Service")),
      validation: z.looseObject({
        hostname: text,
        caCertificateRefs: list(reference("", "ConfigMap")),
        subjectAltNames: list(
          z.looseObject({ type: z.enum(["Hostname", "URI"]), hostname: text.optional(), uri: text.optional() }),
        ),
      }),
    }),
  }),
  HorizontalPodAutoscaler: object(),
  Namespace: object(),
  ConfigMap: object({ data: texts.optional() }),
};

export type ClusterKind = keyof typeof CLUSTER_SCHEMAS | "Secret";
