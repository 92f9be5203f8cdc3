import { isOptedIn, workloadSettings } from "../../manifest/settings.ts";
import { deletesVolumesWhenScaled } from "../../manifest/volume-retention.ts";
import type { Problem } from "../../model/condition.ts";
import { KNATIVE_GROUP, keyOf, refOf } from "../../model/object.ts";
import type { View } from "../../model/plan.ts";
import { type Route, type Target, withMirrorTargets } from "../../model/routing/route.ts";
import {
  isScaled,
  type RevisionPort,
  type RevisionSettings,
  type RevisionSpec,
} from "../../model/workload/revision.ts";
import { type CoreService, isTcp, type ServicePort } from "../core/objects.ts";
import { owningGatewayUid } from "../core/own-service.ts";
import { behindPort, type SelectedWorkload, selectedWorkloads } from "../core/selected-workloads.ts";
import { existingRevision } from "../core/workload-revision.ts";
import { withDependencies } from "../depends-on/with-dependencies.ts";
import { aliasTargets, knativeTargets } from "../knative-objects/targets.ts";
import { ignoredGuards, withIgnoredGuards } from "../policy/ignored-guards.ts";
import { behindFront } from "./behind-front.ts";
import { gatewayApiTls, policyTitle, UNUSABLE_POLICY } from "./gateway-api-tls.ts";
import { ignoredGuardsOnService, ignoredOnService } from "./ignored-settings.ts";
import { type BackendTlsPolicy, tlsPolicyFor } from "./tls-policies.ts";
import {
  type BackendTransport,
  declaredProtocol,
  declaresTls,
  plainPort,
  portsFor,
  splitByScheme,
} from "./transport.ts";

/** Names a core Service and one of its ports, by name or number, or a Knative Service. */
export interface BackendReference {
  group: string;
  kind: string;
  namespace: string;
  name: string;
  port?: string | number;
  /** The route carries gRPC, so the backend speaks h2c whatever its port says. */
  grpc?: boolean;
  /** The protocol to use whatever the port says. With `tcp` the bytes are relayed unread, so the port may expect TLS. */
  protocol?: RevisionPort["protocol"];
}

/** Resolves the backends of one object's plan, and collects their revisions and problems on the way. */
export class Backends {
  /** Backends that do not resolve. The reasons are Gateway API's. */
  readonly unresolved: Problem[] = [];
  /** Backends that work, but not as their owner seems to want. */
  readonly warnings: Problem[] = [];
  readonly #revisions: RevisionSpec[] = [];
  readonly #view: View;
  readonly #transport: BackendTransport;

  constructor(view: View, transport: BackendTransport = {}) {
    this.#view = view;
    this.#transport = transport;
  }

  /** Targets whose weights sum to `weight`. */
  resolve(reference: BackendReference, weight: number): Target[] {
    const { group, kind } = reference;
    if (kind === "Service" && group === "") return this.#coreService(reference, weight);
    if (kind === "Service" && group === KNATIVE_GROUP) {
      return this.#knativeShare(knativeTargets(this.#view, reference.namespace, reference.name), weight);
    }
    const message = `A backend must be a Service or a Knative Service, not ${group === "" ? kind : `${kind}.${group}`}.`;
    return this.refuse({ reason: "InvalidKind", message }, weight);
  }

  /** Call this on the finished routes. It splits each in two if TLS to the backend is to follow the client's. */
  byScheme(routes: Route[]): Route[] {
    const { useTls, tls } = this.#transport;
    return useTls === "as-client" ? routes.flatMap((route) => splitByScheme(route, tls)) : routes;
  }

  /** Whether `resolve` would find a backend. It records nothing. */
  resolves(reference: BackendReference): boolean {
    const trial = new Backends(this.#view, this.#transport);
    trial.resolve(reference, 1);
    return trial.unresolved.length === 0;
  }

  /** The revisions that these routes send to, and their dependencies. Nothing could wake any other once it slept. */
  revisionsOf(routes: readonly Pick<Route, "targets">[]): RevisionSpec[] {
    const reached = new Set(
      routes.flatMap(({ targets }) =>
        withMirrorTargets(targets).map(({ backend }) => backend && `${backend.revision} ${backend.port}`),
      ),
    );
    return withDependencies(
      this.#revisions.filter(({ ref, ports }) => ports.some(({ name }) => reached.has(`${keyOf(ref)} ${name}`))),
      this.#view,
    );
  }

  /** Records the problem, and returns a target with no backend, whose share of the requests gets 500. */
  refuse(problem: Problem, weight: number): Target[] {
    this.unresolved.push(problem);
    return [{ weight }];
  }

  /** Reports the guards on a Service and its workloads, where they protect nothing, and notes them on the targets. */
  #warnOfGuards(targets: Target[], service: CoreService, workloads: SelectedWorkload[] = []): Target[] {
    const problems = [
      ...ignoredGuardsOnService(service),
      ...workloads.flatMap(({ ref, object }) => ignoredGuards(ref.kind, object)),
    ];
    this.warnings.push(...problems);
    return withIgnoredGuards(targets, problems);
  }

  #knativeShare(targets: Target[] | Problem, weight: number): Target[] {
    if (!Array.isArray(targets)) return this.refuse(targets, weight);
    if ((this.#transport.useTls ?? "never") !== "never") {
      const message = "A Knative Service takes no TLS from the gateway. Remove the setting that asks for it.";
      return this.refuse({ reason: "UnsupportedProtocol", message }, weight);
    }
    return targets.map((target) => ({ ...target, weight: (weight * target.weight) / 100 }));
  }

  /** `frontPolicy` is that of the front Service through which the reference came. */
  #coreService(reference: BackendReference, weight: number, frontPolicy?: BackendTlsPolicy): Target[] {
    const refuse = (reason: string, fault: string): Target[] =>
      this.refuse({ reason, message: `Service ${reference.namespace}/${reference.name} ${fault}.` }, weight);
    const service = this.#view.get<CoreService>("Service", reference.namespace, reference.name);
    if (service === undefined) return refuse("BackendNotFound", "does not exist");
    // A request that the gateway sent there would come back to it, and could do so without end.
    if (owningGatewayUid(service) !== undefined)
      return refuse("InvalidKind", "is a Gateway's, and leads back to Rouse");
    const port = service.spec?.ports?.find(
      (each) => isTcp(each) && (each.name === reference.port || each.port === reference.port),
    );
    const policy = reference.protocol === "tcp" ? undefined : (frontPolicy ?? tlsPolicyFor(this.#view, service, port));
    const behind = behindFront(this.#view, service, reference.port);
    if (behind) return this.#warnOfGuards(this.#coreService({ ...reference, ...behind }, weight, policy), service);
    const alias = aliasTargets(this.#view, service);
    // Only a Gateway's route is refused. For any other, the policy may be meant for another controller's Gateway.
    if (alias && policy && this.#transport.gateway)
      return refuse(UNUSABLE_POLICY, `is a Knative Service's, which takes no TLS; remove ${policyTitle(policy)}`);
    if (alias) return this.#knativeShare(alias, weight);
    if (service.spec?.type === "ExternalName") return refuse("InvalidKind", "is an ExternalName, which has no pods");
    if (port === undefined) return refuse("BackendNotFound", `has no TCP port ${reference.port}`);
    const byPort = reference.protocol === undefined && declaresTls(port) ? "always" : "never";
    const useTls = policy ? "always" : (this.#transport.useTls ?? byPort);
    const secured = useTls === "always" ? gatewayApiTls(this.#view, policy, this.#transport) : undefined;
    if (secured && "reason" in secured) return this.refuse(secured, weight);

    this.warnings.push(...ignoredOnService(service, this.#view), ...(secured?.warnings ?? []));
    const selected = selectedWorkloads(this.#view, service);
    const spec = this.#revisionOf(service, port, selected);
    const target = isScaled(spec) ? (port.targetPort ?? port.port) : (port.name ?? "");
    const protocol = reference.grpc
      ? "h2c"
      : (reference.protocol ?? this.#transport.protocol ?? declaredProtocol(port));
    const ports = portsFor(plainPort(target, protocol), useTls, secured?.settings ?? this.#transport.tls);
    for (const each of ports) this.#revisions.push({ ...spec, ports: [each] });
    const backend = { revision: keyOf(spec.ref), port: ports[0].name };
    return this.#warnOfGuards([{ weight, backend, ...(secured && { gatewayApiTls: true }) }], service, selected);
  }

  /** The revision behind a port: its one opted-in workload, or else the Service itself. The caller adds the ports. */
  #revisionOf(service: CoreService, port: ServicePort, selected: SelectedWorkload[]): RevisionSpec {
    const workload = this.#optedInWorkload(service, port, behindPort(selected, port));
    const defaults = workloadSettings({ metadata: {} }, this.#view.settings).settings;
    const routedOnly = (settings: RevisionSettings): RevisionSpec =>
      existingRevision(refOf("Service", service), service, settings, []);
    if (workload === undefined) return routedOnly(defaults);

    const { ref, object } = workload;
    const { settings, errors } = workloadSettings(object, this.#view.settings);
    const scaled = (scaling: RevisionSettings["scaling"]): RevisionSpec =>
      existingRevision(ref, object, { ...settings, scaling }, []);
    // A mistyped minimum must not put a workload to sleep. The workload's own plan reports the mistake.
    if (errors.length > 0) return routedOnly(defaults);
    if (!deletesVolumesWhenScaled(object)) return scaled(settings.scaling);

    // Scaling this StatefulSet down would delete its volumes, so it is woken to its minimum and then only routed to.
    const { scaling, containerConcurrency, queueLimit, timeouts } = settings;
    if (object.spec?.replicas === 0) return scaled({ ...scaling, activationScale: 1, maxScale: scaling.minScale || 1 });
    // The limits apply to the whole Service, so use this workload's only if no other workload is behind the Service.
    return routedOnly(selected.length === 1 ? { ...defaults, containerConcurrency, queueLimit, timeouts } : defaults);
  }

  #optedInWorkload(
    service: CoreService,
    port: ServicePort,
    workloads: SelectedWorkload[],
  ): SelectedWorkload | undefined {
    if (!workloads.some(({ object }) => isOptedIn(object))) return undefined;
    if (workloads.length === 1) return workloads[0];
    const names = workloads.map(({ ref }) => `${ref.kind} ${ref.name}`).join(", ");
    const byName =
      typeof port.targetPort === "string"
        ? `keep the port name ${port.targetPort} to one of them`
        : "make targetPort a name that only one of them has";
    this.warnings.push({
      reason: "SeveralWorkloads",
      message: `Service ${service.metadata.name} has several workloads (${names}) behind port ${port.port}, so none is scaled through it. Narrow its selector, or ${byName}.`,
    });
    return undefined;
  }
}
