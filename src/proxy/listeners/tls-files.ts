import { readFile } from "node:fs/promises";
import type { Cancel, Clock } from "../../model/clock.ts";
import type { Logger } from "../../model/logger.ts";
import type { KeyPair } from "../../model/tls/certificate.ts";
import { messageOf, UserError } from "../../model/util/errors.ts";
import type { CertificateStore } from "./tls-certificates.ts";

/** Reading again is the one way that sees every kind of change: in place, by rename, or by a swapped symbolic link. */
const POLL_MS = 1_000;

export interface CertificateFiles {
  certPath: string;
  keyPath: string;
}

/**
 * Makes the files the store's default certificate, and follows their changes until cancelled. Unusable files are a
 * `UserError` at first; later they are logged, and the last good certificate stays.
 */
export async function watchCertificateFiles(
  { certPath, keyPath }: CertificateFiles,
  store: CertificateStore,
  { clock, log }: { clock: Clock; log: Logger },
): Promise<Cancel> {
  let served: KeyPair | undefined;
  let lastProblem: string | undefined;
  let reportedProblem: string | undefined;
  let stopped = false;

  /** Returns whether anything changed. */
  async function load(): Promise<boolean> {
    const [cert, key] = await Promise.all([readFile(certPath, "utf8"), readFile(keyPath, "utf8")]);
    if (cert === served?.cert && key === served.key) return false;
    const pair = { cert, key };
    store.setDefault(pair);
    served = pair;
    return true;
  }

  async function poll(): Promise<void> {
    try {
      if (await load()) log.info("certificate reloaded", { file: certPath });
      lastProblem = reportedProblem = undefined;
    } catch (error) {
      // The two files are seldom replaced at one instant, so a problem counts once it is seen twice.
      const reason = messageOf(error);
      if (reason === lastProblem && reason !== reportedProblem) {
        log.warn("certificate is unusable; keeping the old one", { file: certPath, reason });
        reportedProblem = reason;
      }
      lastProblem = reason;
    }
    if (!stopped) cancelPoll = clock.after(POLL_MS, poll);
  }

  try {
    await load();
  } catch (error) {
    throw new UserError(`cannot serve TLS with ${certPath} and ${keyPath}: ${messageOf(error)}`);
  }
  let cancelPoll = clock.after(POLL_MS, poll);
  return () => {
    stopped = true;
    cancelPoll();
  };
}
