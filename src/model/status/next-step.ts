// Picks the advice that `rouse describe` and the dashboard show. The dashboard runs this file in the browser.

import type { Problem } from "../condition.ts";
import { isWorkloadKind } from "../object.ts";
import { traitsOf, WAIT } from "./reasons.ts";
import type { RevisionReport, ServiceReport } from "./report.ts";

const CORRECT_IT = "Correct what the message names.";
const WAKING = "Wait for an instance. If it lasts, check its probe, and that the program listens on its port.";

/** Absent when nothing needs doing. */
export function nextStep(report: ServiceReport | RevisionReport): string | undefined {
  const step = generalStep(report);
  return step && wordedFor(report.kind, step);
}

/** For one problem of an object of this kind. */
export function stepForProblem(kind: string, problem: Problem): string {
  return wordedFor(kind, stepFor(problem) ?? CORRECT_IT);
}

/** An existing workload is given no $PORT, and the mistake may as well be in its Service. */
function wordedFor(kind: string, step: string): string {
  return isWorkloadKind(kind) ? step.replace(/\$PORT|its port/, "the Service's targetPort") : step;
}

function generalStep(report: ServiceReport | RevisionReport): string | undefined {
  const { ready, conditions } = report;
  const step = stepFor(report);
  if (step) return step;
  if (ready === "False") return `${CORRECT_IT} The gateway's log has the details.`;
  if (ready === "Unknown") return WAIT;
  // Ready stays True through a wake-up, however stuck, until the progress deadline.
  const waking = conditions.find(({ type, status }) => type === "Active" && status === "Unknown");
  if (waking) return stepFor(waking) ?? WAKING;
  const warning = conditions.find((condition) => condition.status === "False" && stepFor(condition));
  if (warning) return stepFor(warning);
  if ("queued" in report && report.queued > 0 && report.scale.ready > 0) {
    return "Requests wait for a free slot. If that lasts, raise max-scale or containerConcurrency.";
  }
  return undefined;
}

function stepFor({ reason = "", message = "" }: Partial<Problem>): string | undefined {
  const { causes, step } = traitsOf(reason);
  return causes?.find((cause) => cause.message.test(message))?.step ?? step;
}
