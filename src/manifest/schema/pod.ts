import { z } from "zod";
import { container, initContainer, resources, SECURITY_FIELDS } from "./container.ts";
import {
  count,
  dnsLabel,
  dnsSubdomainOrEmpty,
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
const MAX_CONTAINERS = 32;

const fileMode = z.int().min(0).max(0o777, "write an octal mode up to 0777, with its leading 0");
const FILE_SOURCE = {
  optional: flag,
  defaultMode: fileMode,
  items: z.array(fields({ mode: fileMode }, each(text, "key path"))),
};

const volume = fields(
  {
    secret: fields(FILE_SOURCE, { secretName: text }),
    configMap: fields(FILE_SOURCE, { name: text }),
    emptyDir: fields({ medium: text, sizeLimit: quantity }),
    persistentVolumeClaim: fields({ readOnly: flag }, { claimName: text }),
    projected: fields({ defaultMode: fileMode, sources: z.array(opaque) }),
    ...each(
      opaque,
      `downwardAPI ephemeral csi image nfs hostPath iscsi fc awsElasticBlockStore azureDisk azureFile cephfs cinder
      flexVolume flocker gcePersistentDisk gitRepo glusterfs photonPersistentDisk portworxVolume quobyte rbd scaleIO
      storageos vsphereVolume`,
    ),
  },
  { name: dnsLabel },
);

export const containers = z.array(container).min(1).max(MAX_CONTAINERS);

const ONE_OF_MANY = "a revision's pods are interchangeable; remove it";

/** Every field of a pod's spec but `containers`. */
export const POD_FIELDS = {
  initContainers: z.array(initContainer).max(MAX_CONTAINERS),
  volumes: z.array(volume),
  ...each(dnsSubdomainOrEmpty, "serviceAccountName serviceAccount"),
  imagePullSecrets: z.array(fields({ name: text })),
  enableServiceLinks: stored(flag, false),
  ...each(flag, "automountServiceAccountToken shareProcessNamespace setHostnameAsFQDN"),
  ...each(flag, "hostNetwork hostPID hostIPC hostUsers"),
  ...each(text, "dnsPolicy schedulerName priorityClassName preemptionPolicy runtimeClassName"),
  priority: z.int(),
  nodeSelector: z.record(text, text),
  affinity: fields(each(opaque, "nodeAffinity podAffinity podAntiAffinity")),
  tolerations: z.array(fields({ ...each(text, "key operator value effect"), tolerationSeconds: z.int() })),
  securityContext: fields({
    ...SECURITY_FIELDS,
    fsGroup: z.int().min(0),
    supplementalGroups: z.array(z.int().min(0)),
    sysctls: z.array(opaque),
    ...each(text, "fsGroupChangePolicy supplementalGroupsPolicy seLinuxChangePolicy"),
  }),
  resources,
  overhead: z.record(text, quantity),
  ...each(opaque, "dnsConfig os schedulingGroup"),
  ...each(z.array(opaque), "hostAliases topologySpreadConstraints schedulingGates resourceClaims"),
  restartPolicy: refused(text, "a revision's containers are always restarted; remove it", ""),
  activeDeadlineSeconds: refused(count, "instances end when they are idle; remove it"),
  terminationGracePeriodSeconds: refused(count, "it follows from timeoutSeconds; set that instead"),
  nodeName: refused(text, "use nodeSelector or affinity", ""),
  ...each(refused(text, ONE_OF_MANY, ""), "hostname subdomain"),
  hostnameOverride: refused(text, ONE_OF_MANY),
  readinessGates: refused(z.array(opaque), "use a readinessProbe"),
  ephemeralContainers: refused(z.array(opaque), "add one to a running pod with kubectl debug"),
};
