import { describeFindings, type Findings } from "../../manifest/findings.ts";
import { failed, type Problem, type Verdict, waiting } from "../../model/condition.ts";
import type { ApiObject } from "../../model/object.ts";
import { isLeftover, isObserved, isOwnedBy, type KnativeObject } from "./objects.ts";

export const NOT_CONFIGURED = waiting("IngressNotConfigured", "Not every gateway replica serves the route yet.");
export const NO_TLS: Verdict = { status: "True", reason: "TLSNotEnabled", message: "Rouse issues no certificates." };

/**
 * Present if the name that `owner` needs for a child is taken by an object that it does not own. A leftover that is
 * being deleted gives Unknown and not False, because tools that wait for Ready give up on False.
 */
export function notOwned(child: ApiObject | undefined, owner: ApiObject): Verdict | undefined {
  if (!child || isOwnedBy(child, owner)) return undefined;
  const what = `${child.kind} "${child.metadata.name}"`;
  if (isLeftover(child, owner)) return waiting("AwaitingDeletion", `The previous ${what} is still being deleted.`);
  return failed({ reason: "NotOwned", message: `There is an existing ${what} that we do not own.` });
}

export function notGuarded({ message }: Problem): Verdict {
  return waiting(NOT_CONFIGURED.reason, message);
}

export function invalid({ errors }: Findings): Verdict | undefined {
  return errors.length > 0 ? failed({ reason: "InvalidSpec", message: describeFindings(errors) }) : undefined;
}

export function refused(message: string | undefined): Verdict | undefined {
  return message === undefined ? undefined : failed({ reason: "WriteRefused", message });
}

/** The stored Ready condition, whichever generation it describes. */
export function readinessOf({ status }: KnativeObject): Verdict {
  const ready = status?.conditions?.find(({ type }) => type === "Ready");
  return ready ? { status: ready.status, reason: ready.reason, message: ready.message } : waiting();
}

/** The Ready condition of a child, which counts only once it describes the child's present spec. */
export function currentReadiness(child: KnativeObject | undefined, kind: string): Verdict {
  if (child && isObserved(child)) return readinessOf(child);
  return waiting("OutOfDate", `The ${kind} is still working to reflect the latest desired specification.`);
}

/**
 * Whether the stored status is current and Ready. If so, there is no need to ask other replicas whether they serve the
 * routes: one that joins loads every route before it turns ready.
 */
export function saysReady(object: KnativeObject): boolean {
  return isObserved(object) && readinessOf(object).status === "True";
}
