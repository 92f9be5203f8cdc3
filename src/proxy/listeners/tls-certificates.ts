import { hash } from "node:crypto";
import type { SecureContext } from "node:tls";
import { LRUCache } from "lru-cache";
import type { Logger } from "../../model/logger.ts";
import { keyOf, type ObjectKey } from "../../model/object.ts";
import type { ClientValidation } from "../../model/routing/client-validation.ts";
import { ANY_HOST, hostAndWildcards } from "../../model/routing/hostname.ts";
import type { PortEntrance } from "../../model/routing/listener.ts";
import type { Certificate } from "../../model/routing/route.ts";
import { type KeyPair, keyPairFault, type ServedCertificate, secureContextOf } from "../../model/tls/certificate.ts";
import { memoized } from "../../model/util/memoized.ts";

/** A context is native memory, and is made again from its PEM when it is needed. */
const MAX_CONTEXTS = 1_000;

const chainDigest = memoized(({ cert }: KeyPair) => hash("sha256", cert, "base64url"));

function hostsOf({ hosts }: Certificate): string[] {
  return hosts.length === 0 ? [ANY_HOST] : hosts.map((host) => host.toLowerCase());
}

/** A port of a Gateway's own Service has its own certificates, and not the operator's default. All others share theirs. */
function ownPort(entrance: PortEntrance | undefined): PortEntrance | undefined {
  return entrance?.startsWith("gateway:") ? entrance : undefined;
}

/** The same order on every replica. */
function olderFirst(a: Certificate, b: Certificate): number {
  const [keyA, keyB] = [keyOf(a.source), keyOf(b.source)];
  return a.createdAtMs - b.createdAtMs || Number(keyA > keyB) - Number(keyA < keyB);
}

/** Chooses a certificate for each handshake. A change affects later handshakes only. */
export class CertificateStore {
  readonly #log: Logger;
  readonly #bySource = new Map<ObjectKey, { given: Certificate[]; served: Certificate[]; problems: string[] }>();
  /** By `ownPort` and host, every certificate that claims the host, the winner first. */
  readonly #byPort = new Map<PortEntrance | undefined, Map<string, Certificate[]>>();
  readonly #contexts = new LRUCache<KeyPair, SecureContext>({
    max: MAX_CONTEXTS,
    memoMethod: (pair) => secureContextOf(pair),
  });
  /** The contexts that verify clients, by the digests of their chain and their CA. */
  readonly #verifyingContexts = new LRUCache<string, SecureContext>({ max: MAX_CONTEXTS });
  #operatorDefault: KeyPair | undefined;

  constructor(log: Logger) {
    this.#log = log;
  }

  /**
   * Replaces what `source` offers; none removes it. A certificate with no hosts is a default. The hosts of an unusable
   * one keep what this source gave them before. Logs and returns a line for each that is unusable.
   */
  replace(source: ObjectKey, certificates: Certificate[]): string[] {
    const before = this.#bySource.get(source) ?? { given: [], served: [], problems: [] };
    if (Bun.deepEquals(before.given, certificates)) return before.problems;
    const problems: string[] = [];
    const served = certificates.flatMap((certificate) => {
      const reason = keyPairFault(certificate)?.text;
      if (reason === undefined) return [certificate];
      const hosts = certificate.hosts.join(", ") || "any host";
      problems.push(`the certificate for ${hosts} is unusable: ${reason}`);
      this.#log.warn("certificate is unusable", { source, hosts, reason });
      return keptFor(certificate, before.served);
    });
    for (const old of before.served) {
      this.#contexts.delete(old);
      this.#editClaims(old, (claims) => claims.filter((claim) => claim !== old));
    }
    for (const added of served) this.#editClaims(added, (claims) => [...claims, added].sort(olderFirst));
    if (certificates.length === 0) this.#bySource.delete(source);
    else this.#bySource.set(source, { given: certificates, served, problems });
    return problems;
  }

  /** The operator's own default, which comes before any source's. Throws, and changes nothing, if it is unusable. */
  setDefault(pair: KeyPair): void {
    const fault = keyPairFault(pair);
    if (fault) throw new Error(fault.text);
    if (this.#operatorDefault) this.#contexts.delete(this.#operatorDefault);
    this.#operatorDefault = pair;
  }

  /** `host` is in lower case, and `ANY_HOST` for a client that names none. */
  contextFor(host: string, entrance?: PortEntrance, validation?: ClientValidation): SecureContext | undefined {
    const pair = this.#choose(host, entrance);
    if (pair === undefined || validation === undefined) return pair && this.#contexts.memo(pair);
    const id = `${chainDigest(pair)} ${validation.caDigest}`;
    const context = this.#verifyingContexts.get(id) ?? secureContextOf(pair, validation.ca);
    this.#verifyingContexts.set(id, context);
    return context;
  }

  /** What a client that asks for `host` gets, without the key. */
  served(host: string, entrance?: PortEntrance): ServedCertificate | undefined {
    const chosen = this.#choose(host, entrance);
    return chosen && { cert: chosen.cert, source: chosen.source };
  }

  /** By exact name, else by the longest wildcard. As in a Gateway's listener, `*` may stand for several labels. */
  #choose(host: string, entrance: PortEntrance | undefined): (KeyPair & ServedCertificate) | undefined {
    const port = ownPort(entrance);
    const byHost = this.#byPort.get(port);
    for (const name of hostAndWildcards(host)) {
      const claims = byHost?.get(name);
      if (claims) return claims[0];
    }
    return (port === undefined ? this.#operatorDefault : undefined) ?? byHost?.get(ANY_HOST)?.[0];
  }

  #editClaims(certificate: Certificate, edit: (claims: Certificate[]) => Certificate[]): void {
    const port = ownPort(certificate.entrance);
    const byHost = this.#byPort.get(port) ?? new Map<string, Certificate[]>();
    for (const host of hostsOf(certificate)) {
      const claims = edit(byHost.get(host) ?? []);
      if (claims.length > 0) byHost.set(host, claims);
      else byHost.delete(host);
    }
    if (byHost.size > 0) this.#byPort.set(port, byHost);
    else this.#byPort.delete(port);
  }
}

/** The earlier certificates, narrowed to the port and hosts of the unusable one. */
function keptFor(unusable: Certificate, earlier: Certificate[]): Certificate[] {
  const wanted = hostsOf(unusable);
  return earlier.flatMap((old) => {
    const hosts = hostsOf(old).filter((host) => wanted.includes(host));
    return hosts.length > 0 && old.entrance === unusable.entrance ? [{ ...old, hosts }] : [];
  });
}
