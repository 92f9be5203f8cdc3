/** Labels that users write or select by. */
export const LABELS = {
  service: "serving.knative.dev/service",
  serviceUid: "serving.knative.dev/serviceUID",
  configuration: "serving.knative.dev/configuration",
  configurationUid: "serving.knative.dev/configurationUID",
  configurationGeneration: "serving.knative.dev/configurationGeneration",
  revision: "serving.knative.dev/revision",
  revisionUid: "serving.knative.dev/revisionUID",
  route: "serving.knative.dev/route",
  routingState: "serving.knative.dev/routingState",
  visibility: "networking.knative.dev/visibility",
  legacyVisibility: "serving.knative.dev/visibility",
} as const;

/** In an IngressClass or a GatewayClass. */
export const CONTROLLER_NAME = "rouse.dev/gateway";
export const DEFAULT_CLASS = "rouse";
/** With "true", an IngressClass is that of the Ingresses that name none. */
export const IS_DEFAULT_CLASS = "ingressclass.kubernetes.io/is-default-class";

/** The controller of an installation that is given a class and no controller. */
export function controllerNameOf(className: string): string {
  return className === DEFAULT_CLASS ? CONTROLLER_NAME : `${CONTROLLER_NAME}-${className}`;
}

export const AUTOSCALING_PREFIX = "autoscaling.knative.dev/";
export const ROUSE_PREFIX = "rouse.dev/";

export function hasSettingPrefix(name: string): boolean {
  return name.startsWith(AUTOSCALING_PREFIX) || name.startsWith(ROUSE_PREFIX);
}

/** Whether an annotation's value could be the name of a workload or a Secret. */
export function isObjectName(text: string): boolean {
  return /^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/.test(text);
}

/** These go in the own metadata of any object that makes routes. */
export const POLICY_ANNOTATIONS = {
  allowSources: "rouse.dev/allow-sources",
  denySources: "rouse.dev/deny-sources",
  basicAuthSecret: "rouse.dev/basic-auth-secret",
  authUrl: "rouse.dev/auth-url",
  authSignin: "rouse.dev/auth-signin",
  authResponseHeaders: "rouse.dev/auth-response-headers",
  rateLimit: "rouse.dev/rate-limit",
  maxBodySize: "rouse.dev/max-body-size",
  affinity: "rouse.dev/affinity",
} as const;

export function isPolicyAnnotation(name: string): boolean {
  return Object.values<string>(POLICY_ANNOTATIONS).includes(name);
}

export const ANNOTATIONS = {
  creator: "serving.knative.dev/creator",
  lastModifier: "serving.knative.dev/lastModifier",
  routes: "serving.knative.dev/routes",
  routingStateModified: "serving.knative.dev/routingStateModified",
  noGc: "serving.knative.dev/no-gc",
  rolloutDuration: "serving.knative.dev/rollout-duration",
  progressDeadline: "serving.knative.dev/progress-deadline",
  lastApplied: "kubectl.kubernetes.io/last-applied-configuration",

  class: "autoscaling.knative.dev/class",
  metric: "autoscaling.knative.dev/metric",
  target: "autoscaling.knative.dev/target",
  targetUtilization: "autoscaling.knative.dev/target-utilization-percentage",
  minScale: "autoscaling.knative.dev/min-scale",
  maxScale: "autoscaling.knative.dev/max-scale",
  initialScale: "autoscaling.knative.dev/initial-scale",
  activationScale: "autoscaling.knative.dev/activation-scale",
  window: "autoscaling.knative.dev/window",
  panicWindow: "autoscaling.knative.dev/panic-window-percentage",
  panicThreshold: "autoscaling.knative.dev/panic-threshold-percentage",
  scaleDownDelay: "autoscaling.knative.dev/scale-down-delay",
  retention: "autoscaling.knative.dev/scale-to-zero-pod-retention-period",
  burstCapacity: "autoscaling.knative.dev/target-burst-capacity",
  aggregation: "autoscaling.knative.dev/metric-aggregation-algorithm",

  scale: "rouse.dev/scale",
  containerConcurrency: "rouse.dev/container-concurrency",
  timeout: "rouse.dev/timeout",
  queueLimit: "rouse.dev/queue-limit",
  probe: "rouse.dev/probe",
  minReady: "rouse.dev/min-ready",
  noWakePaths: "rouse.dev/no-wake-paths",
  noWakeAgents: "rouse.dev/no-wake-agents",
  waitingPage: "rouse.dev/waiting-page",
  dependsOn: "rouse.dev/depends-on",
  schedule: "rouse.dev/schedule",
  awakeUntil: "rouse.dev/awake-until",
  standby: "rouse.dev/standby",
  standbyCpu: "rouse.dev/standby-cpu",
  standbyMemory: "rouse.dev/standby-memory",
  startupCpu: "rouse.dev/startup-cpu",
  predict: "rouse.dev/predict",
  frontFor: "rouse.dev/front-for",
  serviceType: "rouse.dev/service-type",
  maxScaleUpRate: "rouse.dev/max-scale-up-rate",
  maxScaleDownRate: "rouse.dev/max-scale-down-rate",
  rollback: "rouse.dev/rollback",
  httpsRedirect: "rouse.dev/https-redirect",
  hsts: "rouse.dev/hsts",
  listenerIsolation: "rouse.dev/listener-isolation",
  ...POLICY_ANNOTATIONS,
} as const;

const LEGACY_SPELLINGS = new Map<string, string>(
  Object.values(ANNOTATIONS)
    .filter((name) => name.includes("knative.dev/"))
    .map((name) => [name, name.replace(/-([a-z])/g, (_, letter: string) => letter.toUpperCase())]),
);

/** Knative's older spelling of a dashed annotation: `min-scale` was `minScale`. */
export function legacySpelling(name: string): string {
  return LEGACY_SPELLINGS.get(name) ?? name;
}
