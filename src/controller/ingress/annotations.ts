import { ANNOTATIONS, isPolicyAnnotation } from "../../manifest/names.ts";
import type { Problem } from "../../model/condition.ts";
import type { View } from "../../model/plan.ts";
import { mergePolicies } from "../../model/routing/policy.ts";
import { SET_ON_WORKLOAD, settingNames } from "../backends/ignored-settings.ts";
import type { BackendTransport } from "../backends/transport.ts";
import { ownPolicy } from "../policy/own-policy.ts";
import type { PolicyReading } from "../policy/reading.ts";
import { ignoredSettings } from "../status.ts";
import { isCanary } from "./nginx/canary/pairing.ts";
import { canaryProblems } from "./nginx/canary/report.ts";
import { withoutNginx } from "./nginx/disabled.ts";
import { readNginxAnnotations } from "./nginx/options.ts";
import type { NginxRouting } from "./nginx/routing/settings.ts";
import type { Ingress } from "./objects.ts";

interface IngressOptions extends PolicyReading {
  httpsRedirect: boolean;
  hsts: boolean;
  /** Present with `--ingress-nginx`. */
  routing?: NginxRouting;
  transport?: BackendTransport;
  /** An ingress-nginx canary, which has no routes of its own. With `--ingress-nginx` it shares another Ingress's. */
  canary: boolean;
}

export function readAnnotations(ingress: Ingress, view: View): IngressOptions {
  const { metadata } = ingress;
  const {
    [ANNOTATIONS.httpsRedirect]: redirectText,
    [ANNOTATIONS.hsts]: hstsText,
    ...others
  } = metadata.annotations ?? {};
  const problems: Problem[] = [];
  const flag = (name: string, text: string | undefined): boolean | undefined => {
    if (text === "true" || text === "false") return text === "true";
    if (text !== undefined)
      problems.push({ reason: "InvalidAnnotation", message: `${name} must be "true" or "false".` });
    return undefined;
  };
  const httpsRedirect = flag(ANNOTATIONS.httpsRedirect, redirectText);
  const hsts = flag(ANNOTATIONS.hsts, hstsText) ?? view.settings.ingressNginx === true;
  const misplaced = settingNames({ ...metadata, annotations: others }).filter((name) => !isPolicyAnnotation(name));
  const own = ownPolicy("Ingress", ingress, view);
  const nginx: NginxOptions = view.settings.ingressNginx
    ? withNginx(ingress, view, httpsRedirect)
    : withoutNginx(others);
  return {
    httpsRedirect: httpsRedirect === true,
    hsts,
    routing: nginx.routing,
    canary: nginx.canary,
    transport: nginx.transport,
    policy: mergePolicies(own.policy, nginx.policy),
    refusal: own.refusal ?? nginx.refusal,
    causes: [...own.causes, ...nginx.causes],
    problems: [...problems, ...ignoredSettings(misplaced, SET_ON_WORKLOAD), ...own.problems, ...nginx.problems],
  };
}

type NginxOptions = Omit<IngressOptions, "httpsRedirect" | "hsts">;

function withNginx(ingress: Ingress, view: View, httpsRedirect: boolean | undefined): NginxOptions {
  if (isCanary(ingress)) return { canary: true, causes: [], problems: canaryProblems(ingress, view) };
  return { ...readNginxAnnotations(ingress, view, httpsRedirect), canary: false };
}
