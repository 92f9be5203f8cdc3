// What to do about each reason, for `rouse describe` and the dashboard. It also runs in the browser.
import type { Problem } from "../src/model/condition.ts";
import type { RevisionReport, ServiceReport } from "../src/model/report.ts";

const SEE_REVISION = "Look at the revision that the message names: its own reason says why it is not Ready.";
const FIX_IMAGE = "Check the image's name and tag, that it was pushed, and that imagePullSecrets allow pulling it.";
const FIX_CONTAINER = "Check that the Secrets, ConfigMaps, keys and command that the container names exist.";
const FIX_COMMAND = "Check that the container's command exists in its image, and that its user may run it.";
const FIX_HOOK = "Fix or remove the container's postStart hook: when it fails, the kubelet stops the program.";
const FIX_CERTIFICATE = "Put a current chain for the host, and its key, in the Secret that the message names.";
const ONE_SECRET = "Name one Secret for this host, in every object that asks for TLS on it.";
const REPORT_IT =
  "This is a fault in Rouse, which keeps trying. Please report it, with the stack from the gateway's log.";
const WAIT = "Wait: this normally passes by itself. If it lasts, read the gateway's log.";

/** A test keeps these reasons in step with the manual's. */
export const STEPS: Record<string, string> = {
  CertificateConflict: ONE_SECRET,
  CertificateMismatch: FIX_CERTIFICATE,
  ConfigurationMissing: "Create the Configuration that the traffic block names, or correct the name.",
  CreateContainerConfigError: FIX_CONTAINER,
  CreateContainerError: FIX_CONTAINER,
  Deploying: "Wait for the first instance. If it lasts, check that the program listens on $PORT.",
  DomainAlreadyClaimed: "Remove the other claim to this host, or choose another host.",
  ErrImageNeverPull: "Load the image onto the node, or change imagePullPolicy.",
  ErrImagePull: FIX_IMAGE,
  FailedMount: FIX_CONTAINER,
  FailedCreate: "Raise the quota or satisfy the admission policy that the message names.",
  GatewayOverloaded: "Raise the gateway's limit of open files, or add replicas. The workload is not at fault.",
  ImagePullBackOff: FIX_IMAGE,
  IngressNotConfigured: WAIT,
  InternalError: REPORT_IT,
  InvalidCertificate: FIX_CERTIFICATE,
  InvalidEndpoint: "Correct the Service's targetPort, or the port and addresses in its EndpointSlice.",
  InvalidImageName: FIX_IMAGE,
  NoCertificate: ONE_SECRET,
  NoEndpoints: 'Check the Service\'s selector and pods, or let Rouse wake its workload: rouse.dev/scale: "true".',
  NoTlsListener: "Start the gateway with --listen-tls, or take TLS off the route.",
  NotOwned: "Delete or rename the object that the message names: it has a name that this service needs.",
  OOMKilled: "Raise the container's memory limit, or lower containerConcurrency so that it does less at once.",
  OutOfDate: WAIT,
  PlanFailed: REPORT_IT,
  PeerUnreachable: "Let the gateway's pods reach each other on ports 7070 and 7071. The message names the cause.",
  PostStartHookError: FIX_HOOK,
  ProbeFailed: "Check the probe's path and port against the program, and that it listens on all addresses at $PORT.",
  ProgressDeadlineExceeded:
    "Check that the program listens on $PORT. If it is only slow, raise serving.knative.dev/progress-deadline.",
  RegistryUnavailable: "Check that the node can reach the image's registry. The kubelet keeps trying.",
  ResolveFailed: "Point spec.ref at a Service or Route that exists in this namespace.",
  RevisionDeleted: "Change the template to make a new revision.",
  RevisionFailed: SEE_REVISION,
  RevisionMissing: "Check that each revision in the traffic block exists and is Ready.",
  RevisionNameTaken: "Give the changed template a new metadata.name, or remove the name to have one generated.",
  RevisionNotOwned: "Name only this service's own revisions in its traffic block.",
  RolledBack: "Traffic went back to the previous revision. Find the failure in this one's output, and deploy a fix.",
  RolloutInProgress: "Wait: traffic is moving to the new revision in steps.",
  RolloutUnfinished: "Find out why the new pods are not ready, or go back with kubectl rollout undo.",
  RunContainerError: FIX_COMMAND,
  ScaleConflict: "Something else sets this workload's replicas. Remove that autoscaler or the manifest's replicas.",
  SchedulingGated: "Wait for the controller that set the pod's scheduling gate to lift it, or remove the gate.",
  ScaleFailed: "Check that the API server is up and that the gateway's role may write the scale subresource.",
  SecretNotFound: FIX_CERTIFICATE,
  SignatureValidationFailed: "Sign the image as the node's signature policy requires.",
  SlowWakeUp: "Change the probe or the timeout as the message says.",
  TrafficNotMigrated: WAIT,
  Unreachable:
    "Check that targetPort is the port that the program listens on, on all addresses, and that no NetworkPolicy blocks it.",
  Unschedulable:
    "Add node capacity, or lower the pod's resource requests and relax its selectors. Standalone, raise the limit that the message names.",
  UntrustedCertificate: FIX_CERTIFICATE,
  VolumesAtRisk:
    "Set the StatefulSet's persistentVolumeClaimRetentionPolicy.whenScaled to Retain, or remove rouse.dev/scale.",
  WriteFailed: "Mend what the message names, such as an admission webhook that is down. Rouse keeps trying.",
};

const CRASHED = "Read the program's output and fix the crash. On a cluster, kubectl logs --previous has it.";
const KILLED_BY_PROBE =
  "A probe stopped the program. Check the probe's path and port; if the program is only slow, raise the probe's failureThreshold or timeoutSeconds.";
const WAKING = "Wait for an instance. If it lasts, check its probe, and that the program listens on its port.";

/** Some reasons have several causes, which the message tells apart. */
const EXITS: [message: RegExp, step: string][] = [
  [/(Liveness|Startup) probe failed/, KILLED_BY_PROBE],
  [/^PostStartHook failed/, FIX_HOOK],
  [/unable to start container process/, FIX_COMMAND],
];
const SLOW_START_REASONS = ["Deploying", "Queued", "ProgressDeadlineExceeded"];
const SLOW_STARTS: [message: RegExp, step: string][] = [
  [
    /readiness gate has yet to pass/,
    "Check the pod's probes: a start waits for their delay and period. rouse check names the settings that are slow.",
  ],
  [/containers have yet to start/, "See what the pod waits for with kubectl describe pod."],
];

function stepFor({ reason = "", message = "" }: Partial<Problem>): string | undefined {
  const among = (causes: [RegExp, string][]): string | undefined => causes.find(([text]) => text.test(message))?.[1];
  if (reason.startsWith("ExitCode")) return among(EXITS) ?? CRASHED;
  const slowStart = SLOW_START_REASONS.includes(reason) ? among(SLOW_STARTS) : undefined;
  if (slowStart) return slowStart;
  return Object.hasOwn(STEPS, reason) ? STEPS[reason] : undefined;
}

/** Absent when nothing needs doing. */
export function nextStep(report: ServiceReport | RevisionReport): string | undefined {
  const step = generalStep(report);
  // An existing workload is given no $PORT, and the mistake may as well be in its Service.
  const existing = report.kind === "Deployment" || report.kind === "StatefulSet";
  return existing ? step?.replace(/\$PORT|its port/, "the Service's targetPort") : step;
}

function generalStep(report: ServiceReport | RevisionReport): string | undefined {
  const { ready, conditions } = report;
  const step = stepFor(report);
  if (step) return step;
  if (ready === "False") return "Correct what the message names. The gateway's log has the details.";
  if (ready === "Unknown") return WAIT;
  // Ready stays True through a wake-up, however stuck, until the progress deadline.
  const waking = conditions.find(({ type, status }) => type === "Active" && status === "Unknown");
  if (waking) return stepFor(waking) ?? WAKING;
  const warning = conditions.find(
    (condition) => condition.status === "False" && Object.hasOwn(STEPS, condition.reason ?? ""),
  );
  if (warning?.reason) return STEPS[warning.reason];
  if ("queued" in report && report.queued > 0 && report.scale.ready > 0) {
    return "Requests wait for a free slot. If that lasts, raise max-scale or containerConcurrency.";
  }
  return undefined;
}
