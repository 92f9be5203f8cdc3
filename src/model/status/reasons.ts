// What Rouse knows about each reason in a condition or an Event. The dashboard runs this file in the browser too.

/**
 * How long Rouse waits before it counts a blocked start as failed.
 * - `none`: no retry can help.
 * - `retry`: until the platform has tried once more.
 * - `mount`: the same, but timed apart from `retry`, because a start that gets past its volumes has made progress.
 * - `pull`: until the kubelet has pulled the image a second time.
 * - `deadline`: until the progress deadline, because the cause can take any time to clear.
 */
export type Patience = "none" | "retry" | "mount" | "pull" | "deadline";

/** One of several causes that share a reason, and that only the message tells apart. */
interface Cause {
  message: RegExp;
  step: string;
}

export interface ReasonTraits {
  /**
   * Where the trouble is: in the user's `program`, in the gateway's `connection` to an instance, or in the `environment`
   * that the program needs, such as its image, its volumes, a node or another object.
   */
  fault: "program" | "connection" | "environment";
  patience: Patience;
  /** Every start passes through this state, so status does not name it as what holds a start up. */
  usualWhileStarting?: boolean;
  /** What the user should do next. A test checks that the manual explains every reason that has a step. */
  step?: string;
  /** The step of the first cause that matches replaces `step`. */
  causes?: readonly Cause[];
}

const SEE_REVISION = "Look at the revision that the message names: its own reason says why it is not Ready.";
const FIX_IMAGE = "Check the image's name and tag, that it was pushed, and that imagePullSecrets allow pulling it.";
const FIX_CONTAINER = "Check that the Secrets, ConfigMaps, keys and command that the container names exist.";
const FIX_COMMAND = "Check that the container's command exists in its image, and that its user may run it.";
const FIX_HOOK = "Fix or remove the container's postStart hook: when it fails, the kubelet stops the program.";
const FIX_CERTIFICATE = "Put a current chain for the host, and its key, in the Secret that the message names.";
export const FIX_TLS =
  "Check that the port speaks TLS, and accepts the route's client certificate, server name, versions and ciphers.";
const ONE_SECRET = "Name one Secret for this host, in every object that asks for TLS on it.";
const REPORT_IT =
  "This is a fault in Rouse, which keeps trying. Please report it, with the stack from the gateway's log.";
export const WAIT = "Wait: this normally passes by itself. If it lasts, read the gateway's log.";

const TLS_HANDSHAKE: Cause = { message: /TLS handshake/, step: FIX_TLS };

const SLOW_START_CAUSES: Cause[] = [
  TLS_HANDSHAKE,
  { message: /Its dependency \S+ is not ready/, step: "Wait for that dependency. If it lasts, describe it." },
  {
    message: /readiness gate has yet to pass/,
    step: "Check the pod's probes: a start waits for their delay and period. rouse check names the settings that are slow.",
  },
  { message: /containers have yet to start/, step: "See what the pod waits for with kubectl describe pod." },
];

/** For whatever a row leaves out, and for reasons with no row: the kubelet has many, and a new version may add more. */
const DEFAULT: ReasonTraits = { fault: "environment", patience: "retry" };

/** For `ExitCode1`, `ExitCode137` and so on. */
const EXIT_CODE: ReasonTraits = {
  ...DEFAULT,
  fault: "program",
  step: "Read the program's output and fix the crash. On a cluster, kubectl logs --previous has it.",
  causes: [
    {
      message: /(Liveness|Startup) probe failed/,
      step: "A probe stopped the program. Check the probe's path and port; if the program is only slow, raise the probe's failureThreshold or timeoutSeconds.",
    },
    { message: /^PostStartHook failed/, step: FIX_HOOK },
    { message: /node no longer has its exit code/, step: "Look for the program's last output where you collect logs." },
    { message: /unable to start container process/, step: FIX_COMMAND },
    {
      message: /failed with: command .* (was not found|is not an executable file)/,
      step: "Correct the container's command, or install that program where the gateway's PATH finds it.",
    },
    { message: /failed with: the working directory .* does not exist/, step: "Correct the container's workingDir." },
  ],
};

const ROWS = {
  BackendNotFound: {
    step: "Create the Service that the message names, or correct the name or port that refers to it.",
  },
  CannotGrow: { step: "Make room on the pod's node or in its quota, or delete the pod to have it scheduled again." },
  CannotResize: { step: "Change what the message names, or remove the standby or startup-cpu annotation." },
  CertificateConflict: { step: ONE_SECRET },
  CertificateMismatch: { step: FIX_CERTIFICATE },
  ConfigurationMissing: { step: "Create the Configuration that the traffic block names, or correct the name." },
  CreateContainerConfigError: { step: FIX_CONTAINER },
  CreateContainerError: { step: FIX_CONTAINER },
  DependencyFailed: { step: "Describe the dependency that the message names: its own reason says what to fix." },
  DependencyNotFound: { step: "Correct the name in rouse.dev/depends-on, or create that workload in this namespace." },
  DependencyUnusable: { step: "Change rouse.dev/depends-on, or the workload that it names, as the message says." },
  Deploying: {
    causes: SLOW_START_CAUSES,
    step: "Wait for the first instance. If it lasts, check that the program listens on $PORT.",
  },
  DomainAlreadyClaimed: { step: "Remove the other claim to this host, or choose another host." },
  ErrImageNeverPull: { patience: "none", step: "Load the image onto the node, or change imagePullPolicy." },
  ErrImagePull: { patience: "pull", step: FIX_IMAGE },
  FailedCreate: { step: "Raise the quota or satisfy the admission policy that the message names." },
  FailedMount: { patience: "mount", step: FIX_CONTAINER },
  GatewayOverloaded: {
    fault: "connection",
    step: "Raise the gateway's limit of open files, or add replicas. The workload is not at fault.",
  },
  ImagePullBackOff: { patience: "pull", step: FIX_IMAGE },
  IngressNotConfigured: { step: WAIT },
  InternalError: { step: REPORT_IT },
  InvalidCertificate: { step: FIX_CERTIFICATE },
  InvalidCertificateRef: { step: FIX_CERTIFICATE },
  InvalidEndpoint: {
    fault: "connection",
    step: "Correct the Service's targetPort, or the port and addresses in its EndpointSlice.",
  },
  InvalidBackendTLSPolicy: { step: "Correct the BackendTLSPolicy or the CA certificate that the message names." },
  InvalidClientCertificateRef: { step: "Correct the Gateway's tls.backend, or the Secret that the message names." },
  InvalidGuard: { step: "Correct the annotation or the Secret that the message names." },
  InvalidImageName: { patience: "none", step: FIX_IMAGE },
  NoCertificate: { step: ONE_SECRET },
  NoEndpoints: {
    step: 'Check the Service\'s selector and pods, or let Rouse wake its workload: rouse.dev/scale: "true".',
  },
  NoMatchingListenerHostname: { step: "Give the route a hostname that the listener's hostname covers." },
  NoMatchingParent: { step: "Correct sectionName or port in the route's parentRefs, or add that listener." },
  NoRoute: { step: "Check its route's class and problems, and its Service's selector, or remove rouse.dev/scale." },
  NotAllowedByListeners: { step: "Let the listener's allowedRoutes take this route's namespace and kind." },
  NoTlsListener: { step: "Start the gateway with --listen-tls, or take TLS off the route." },
  NotOwned: { step: "Delete or rename the object that the message names: it has a name that this service needs." },
  OOMKilled: {
    fault: "program",
    step: "Raise the container's memory limit, or lower containerConcurrency so that it does less at once.",
  },
  OutOfDate: { step: WAIT },
  PeerUnreachable: {
    step: "Let the gateway's pods reach each other on ports 7070 and 7071. The message names the cause.",
  },
  PlanFailed: { step: REPORT_IT },
  PostStartHookError: { step: FIX_HOOK },
  ProbeFailed: {
    fault: "program",
    patience: "deadline",
    usualWhileStarting: true,
    step: "Check the probe's path and port against the program, and that it listens on all addresses at $PORT.",
  },
  ProgressDeadlineExceeded: {
    causes: SLOW_START_CAUSES,
    step: "Check that the program listens on $PORT. If it is only slow, raise serving.knative.dev/progress-deadline.",
  },
  Queued: { causes: SLOW_START_CAUSES },
  RefNotPermitted: { step: "Add a ReferenceGrant in the namespace of the object that is referred to." },
  RegistryUnavailable: {
    patience: "pull",
    step: "Check that the node can reach the image's registry. The kubelet keeps trying.",
  },
  ReplicasInManifest: { step: "Remove replicas from the manifest, or deploy it with --force-conflicts." },
  ResizeFailed: { step: "Check that the API server is up and that the gateway's role may patch pods/resize." },
  ResolveFailed: { step: "Point spec.ref at a Service or Route that exists in this namespace." },
  RevisionDeleted: { step: "Change the template to make a new revision." },
  RevisionFailed: { step: SEE_REVISION },
  RevisionMissing: { step: "Check that each revision in the traffic block exists and is Ready." },
  RevisionNameTaken: {
    step: "Give the changed template a new metadata.name, or remove the name to have one generated.",
  },
  RevisionNotOwned: { step: "Name only this service's own revisions in its traffic block." },
  RolledBack: {
    fault: "program",
    step: "Traffic went back to the previous revision. Find the failure in this one's output, and deploy a fix.",
  },
  RolloutInProgress: { step: "Wait: traffic is moving to the new revision in steps." },
  RolloutUnfinished: { step: "Find out why the new pods are not ready, or go back with kubectl rollout undo." },
  RunContainerError: { step: FIX_COMMAND },
  RouteConflict: { step: "Remove one of the two routes, or give it another host or path." },
  ScaleConflict: {
    step: "Something else sets this workload's replicas. Remove that autoscaler or the manifest's replicas.",
  },
  ScaleFailed: { step: "Check that the API server is up and that the gateway's role may write the scale subresource." },
  SchedulingGated: {
    patience: "deadline",
    step: "Wait for the controller that set the pod's scheduling gate to lift it, or remove the gate.",
  },
  SecretNotFound: { step: FIX_CERTIFICATE },
  SignatureValidationFailed: { patience: "pull", step: "Sign the image as the node's signature policy requires." },
  UnusualValue: { step: "Check that the value means what you want. It applies as it is written." },
  SlowWakeUp: { step: "Change the probe or the timeout as the message says." },
  TrafficNotMigrated: { step: WAIT },
  Unreachable: {
    fault: "connection",
    causes: [TLS_HANDSHAKE],
    step: "Check that targetPort is the port that the program listens on, on all addresses, and that no NetworkPolicy blocks it.",
  },
  Unschedulable: {
    patience: "deadline",
    step: "Add node capacity, or lower the pod's resource requests and relax its selectors. Standalone, raise the limit that the message names.",
  },
  UnreadyOnStandby: { step: "Raise rouse.dev/standby-cpu or rouse.dev/standby-memory, or the probes' timeoutSeconds." },
  UntrustedCertificate: { step: FIX_CERTIFICATE },
  VolumesAtRisk: {
    step: "Set the StatefulSet's persistentVolumeClaimRetentionPolicy.whenScaled to Retain, or remove rouse.dev/scale.",
  },
  WaitingForDependency: { usualWhileStarting: true },
  WriteFailed: { step: "Mend what the message names, such as an admission webhook that is down. Rouse keeps trying." },
  WriteRefused: { step: "Change the role, quota or policy that the message names. Rouse keeps trying." },
} satisfies Record<string, Partial<ReasonTraits>>;

export type KnownReason = keyof typeof ROWS;

export const REASONS = Object.fromEntries(
  Object.entries(ROWS).map(([reason, row]) => [reason, { ...DEFAULT, ...row }]),
) as Readonly<Record<KnownReason, ReasonTraits>>;

/** Takes any string, because reasons also come from the kubelet, from stored status and from other replicas. */
export function traitsOf(reason: string): ReasonTraits {
  if (reason.startsWith("ExitCode")) return EXIT_CODE;
  return Object.hasOwn(REASONS, reason) ? REASONS[reason as KnownReason] : DEFAULT;
}
