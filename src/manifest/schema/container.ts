import { z } from "zod";
import {
  count,
  dnsLabel,
  dnsLabelOrEmpty,
  each,
  fields,
  flag,
  opaque,
  quantity,
  refused,
  stored,
  text,
} from "./parts.ts";

/** The API server accepts a rule over a list only if it can bound the rule's cost. */
const MAX_INIT_PORTS = 32;

const portNumber = z.int().min(0).max(65_535);
// A Go client that reads an object and writes it back adds `port: 0`, `name: ""` and `resources: {}`. Storing those
// from the start keeps that from counting as a new template.
const probePort = stored(z.union([portNumber, z.string().max(15)], "write a port's number or name"), 0);

export const probe = fields({
  httpGet: fields({
    ...each(text, "path host"),
    port: probePort,
    scheme: text.regex(/^([Hh][Tt][Tt][Pp][Ss]?)?$/, "write HTTP or HTTPS"),
    httpHeaders: z.array(fields({}, each(text, "name value"))),
  }),
  tcpSocket: fields({ host: text, port: probePort }),
  grpc: fields({ port: portNumber, service: text }),
  exec: fields({}, { command: z.array(text).min(1) }),
  ...each(count, "initialDelaySeconds periodSeconds timeoutSeconds terminationGracePeriodSeconds"),
  ...each(count, "successThreshold failureThreshold"),
});

/** The readiness probe has a schema of its own, because it may leave out its action, which then is a TCP check. */
export const readinessProbe = fields(probe.shape);

const port = fields({
  containerPort: portNumber,
  name: z.enum(["", "http1", "h2c"], 'write "http1" or "h2c", or leave the name out to have the protocol detected'),
  protocol: z.enum(["", "TCP"], "write TCP"),
  hostPort: refused(portNumber, "requests arrive through the gateway; remove it", 0),
  hostIP: refused(text, "requests arrive through the gateway; remove it", ""),
});

const keyReference = fields({ name: text, optional: flag }, { key: text });
const objectReference = fields({ name: text, optional: flag });

const variable = fields(
  {
    value: text,
    valueFrom: fields({
      ...each(keyReference, "secretKeyRef configMapKeyRef"),
      ...each(opaque, "fieldRef resourceFieldRef fileKeyRef"),
    }),
  },
  { name: text.regex(/^[ -<>-~]+$/, 'use printable ASCII without "="') },
);

export const resources = fields({
  ...each(z.record(text, quantity), "limits requests"),
  claims: z.array(opaque),
});

/** The security settings that a pod and a container share. */
export const SECURITY_FIELDS = {
  ...each(z.int().min(0), "runAsUser runAsGroup"),
  runAsNonRoot: flag,
  ...each(opaque, "seccompProfile appArmorProfile seLinuxOptions windowsOptions"),
};

export const container = fields({
  name: stored(dnsLabelOrEmpty, ""),
  ...each(text, "image workingDir terminationMessagePath"),
  imagePullPolicy: z.enum(["", "Always", "IfNotPresent", "Never"], "write Always or IfNotPresent or Never"),
  terminationMessagePolicy: z.enum(["", "File", "FallbackToLogsOnError"], "write File or FallbackToLogsOnError"),
  ...each(z.array(text), "command args"),
  env: z.array(variable),
  envFrom: z.array(fields({ prefix: text, ...each(objectReference, "configMapRef secretRef") })),
  ports: z.array(port).max(1, "declare only the one port that takes requests"),
  resources: stored(resources, {}),
  volumeMounts: z.array(
    fields(
      { readOnly: flag, ...each(text, "subPath subPathExpr mountPropagation recursiveReadOnly") },
      { name: dnsLabel, mountPath: text },
    ),
  ),
  startupProbe: probe,
  readinessProbe,
  livenessProbe: probe,
  securityContext: fields({
    ...SECURITY_FIELDS,
    ...each(flag, "privileged allowPrivilegeEscalation readOnlyRootFilesystem"),
    capabilities: fields(each(z.array(text), "add drop")),
    procMount: text,
  }),
  restartPolicy: text,
  ...each(z.array(opaque), "resizePolicy restartPolicyRules"),
  lifecycle: refused(opaque, "Rouse sets the hooks that let requests drain; handle SIGTERM instead"),
  ...each(refused(flag, "nothing attaches to a revision's containers; remove it", false), "stdin stdinOnce tty"),
  volumeDevices: refused(z.array(opaque), "mount the volume with volumeMounts"),
});

/** An init container takes no requests, so its ports only describe it, as in any pod. */
export const initContainer = container.extend({
  ports: z
    .array(
      port.extend({
        containerPort: portNumber.min(1),
        name: text.max(15).optional(),
        protocol: z.enum(["", "TCP", "UDP", "SCTP"], "write TCP or UDP or SCTP").optional(),
      }),
    )
    .max(MAX_INIT_PORTS)
    .optional(),
});
