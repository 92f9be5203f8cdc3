// The admin API of an installation's leader, reached with the user's kubeconfig.

import { sleep } from "../../model/clock.ts";
import { messageOf, UserError } from "../../model/util/errors.ts";
import { type ApiClient, ApiError, hasStatus } from "../../platform/kubernetes/api/client.ts";
import { PORTS } from "../../platform/kubernetes/install/gateway.ts";
import { seemsDown } from "../../platform/kubernetes/installations/lease.ts";
import { LEASE_NAME } from "../../platform/kubernetes/names.ts";
import { connect } from "../kubeconfig/connect.ts";
import type { AdminApi, AdminRequest } from "./admin-api.ts";
import { findInstallation, type Lease, readLease } from "./installations.ts";
import { PodAgent } from "./pod-agent.ts";

/** When a leader dies, another replica takes over within about 17 s. */
const TAKEOVER_MS = 20_000;
const RETRY_MS = 500;
const ROLE_HINT = "docs/reference/commands.md has the Role that this command needs";

export interface ClusterChoice {
  installation?: string;
  kubeconfig?: string;
  context?: string;
}

export async function findLeader(choice: ClusterChoice, say: (line: string) => void): Promise<LeaderAdminApi> {
  const {
    api,
    server,
    namespace: contextNamespace,
  } = connect({ kubeconfig: choice.kubeconfig, context: choice.context });
  const { namespace, others } = choice.installation
    ? { namespace: choice.installation, others: [] }
    : await findInstallation(api, contextNamespace).catch((error) => {
        throw clusterError(error, server);
      });
  if (others.length > 0) say(`Rouse also runs in ${others.join(", ")}; --installation chooses.`);
  const leader = new LeaderAdminApi(api, server, namespace, say);
  await leader.follow();
  return leader;
}

export class LeaderAdminApi implements AdminApi {
  readonly name: string;
  readonly timeoutMs = 2 * TAKEOVER_MS;
  readonly #api: ApiClient;
  readonly #server: string;
  readonly #namespace: string;
  readonly #say: (line: string) => void;
  /** Undefined while nobody leads. */
  #agent: PodAgent | undefined;

  constructor(api: ApiClient, server: string, namespace: string, say: (line: string) => void) {
    this.name = `the leader in namespace ${namespace}`;
    this.#api = api;
    this.#server = server;
    this.#namespace = namespace;
    this.#say = say;
  }

  /** Reads who leads now. A change ends the connections to the former leader, and so its event streams. */
  async follow(): Promise<Lease> {
    const namespace = this.#namespace;
    const lease = await readLease(this.#api, namespace).catch((error) => {
      const what = `Lease "${LEASE_NAME}" in namespace ${namespace}`;
      if (hasStatus(error, 403)) throw new UserError(`you may not get the ${what}; ${ROLE_HINT}`);
      if (hasStatus(error, 404)) throw new UserError(`there is no ${what}, so Rouse is not running there`);
      throw clusterError(error, this.#server);
    });
    const pod = lease.spec?.holderIdentity?.split("_")[0] || undefined;
    if (pod !== this.#agent?.target.pod) {
      this.#agent?.destroy();
      this.#agent = pod ? new PodAgent(this.#api, { namespace, pod, port: PORTS.admin }) : undefined;
      if (pod) this.#say(`Asking the leader, pod ${namespace}/${pod}, through ${this.#server}.`);
    }
    return lease;
  }

  /** Waits out a change of leader. The admin API only reads, so a request can be sent again. */
  async request(path: string, request: AdminRequest): Promise<Response> {
    const { clock } = this.#api;
    const giveUpAtMs = clock.nowMs() + TAKEOVER_MS;
    let first: Lease | undefined;
    let last = false;
    for (;;) {
      const agent = this.#agent;
      try {
        if (agent) return await agent.fetch(path, request);
        if (last) throw new Error("no replica leads");
      } catch (error) {
        if (last || request.signal?.aborted || hasStatus(error, 403)) throw this.#failure(error, agent);
      }
      if (first) await sleep(clock, RETRY_MS);
      const lease = await this.follow();
      first ??= lease;
      // An installation that is down has no replica to take the Lease over.
      last = clock.nowMs() >= giveUpAtMs || seemsDown(lease, clock.wallMs()) || hasRenewed(first, lease);
    }
  }

  close(): void {
    this.#agent?.destroy();
    this.#api.close();
  }

  #failure(error: unknown, agent: PodAgent | undefined): UserError {
    const look = `see "kubectl -n ${this.#namespace} get pods"`;
    if (!agent) return new UserError(`no replica leads in namespace ${this.#namespace}; ${look}`);
    if (hasStatus(error, 403)) {
      return new UserError(
        `you need get and create on pods/portforward in namespace ${this.#namespace} (${messageOf(error)}); ${ROLE_HINT}`,
      );
    }
    const next = hasStatus(error, 404) ? `${look}, or give --admin for a gateway that runs outside the cluster` : look;
    return new UserError(`cannot reach the leader, pod ${agent.target.pod}: ${messageOf(error)}; ${next}`);
  }
}

/** A leader that has renewed its Lease is alive, so there is no takeover to wait for. */
function hasRenewed({ spec: before }: Lease, { spec: now }: Lease): boolean {
  return (
    Boolean(now?.holderIdentity) &&
    now?.holderIdentity === before?.holderIdentity &&
    now?.renewTime !== before?.renewTime
  );
}

function clusterError(error: unknown, server: string): unknown {
  if (!(error instanceof ApiError)) return error;
  if (error.status === 401) return new UserError(`the cluster at ${server} does not accept your credentials`);
  return new UserError(`cannot ask the cluster at ${server}: ${error.message}`);
}
