// Whether Rouse would serve an Ingress at all, when the input may lack the IngressClasses.

import { classNames, controllerOf, hasNginxClass, isServed, NGINX_CONTROLLER } from "../../controller/ingress/class.ts";
import { NGINX_PREFIX } from "../../controller/ingress/nginx/reader.ts";
import type { Ingress, IngressClass } from "../../controller/ingress/objects.ts";
import { IS_DEFAULT_CLASS } from "../../manifest/names.ts";
import { ownClass } from "../../manifest/own-class.ts";
import { KINDS } from "../../model/object.ts";
import type { View } from "../../model/plan.ts";
import { type Finding, notChecked } from "./verdict.ts";

/** No IngressClass can have this name. */
const ASSUMED_DEFAULT = "(default)";

/** Stand-ins for the classes that the input lacks: the default one, and those that seem to be ingress-nginx's. */
export function assumedClasses(ingresses: readonly Ingress[], view: View): IngressClass[] {
  const assumed = (name: string, controller: string, annotations = {}): IngressClass => ({
    ...KINDS.IngressClass,
    metadata: { name, annotations },
    spec: { controller },
  });
  const names = new Set(ingresses.filter((it) => seemsNginx(it, view)).flatMap((it) => classNames(it, view)));
  const named = [...names].filter((name) => !controllerOf(name, view)).map((name) => assumed(name, NGINX_CONTROLLER));
  if (ingresses.every((ingress) => classNames(ingress, view).length > 0)) return named;
  return [
    ...named,
    assumed(ASSUMED_DEFAULT, view.settings.ingressNginx ? NGINX_CONTROLLER : ownClass(view).controller, {
      [IS_DEFAULT_CLASS]: "true",
    }),
  ];
}

/** `assumed` holds the names of the stand-ins. */
export function classFindings(ingress: Ingress, view: View, assumed: ReadonlySet<string>): Finding[] {
  const [name] = classNames(ingress, view);
  if (isServed(ingress, view)) {
    if (name === ASSUMED_DEFAULT)
      return [notChecked("It has no class, so it needs a default IngressClass that Rouse serves.")];
    if (name === undefined || !assumed.has(name)) return [];
    return [notChecked(`IngressClass ${name} is not in the input. Its controller must be ${NGINX_CONTROLLER}.`)];
  }
  const finding = (effect: Finding["effect"], message: string): Finding[] => [{ effect, reason: "NotServed", message }];
  if (hasNginxClass(ingress, view)) {
    const message = `Rouse serves class ${name} only with --ingress-nginx. Give that flag to rouse check and rouse install.`;
    return finding("will be refused", message);
  }
  const controller = name && controllerOf(name, view);
  if (view.settings.ingressNginx && controller?.includes("ingress-nginx")) {
    const message = `Class ${name} belongs to ${controller}, and Rouse takes over only ${NGINX_CONTROLLER}. Change the class when you move its traffic.`;
    return finding("will be refused", message);
  }
  const effect = !controller && seemsNginx(ingress, view) ? "will be refused" : "not served";
  if (name === undefined)
    return finding(effect, "It has no class, and no IngressClass is the default. Set ingressClassName.");
  if (controller)
    return finding(effect, `Class ${name} belongs to ${controller}. To move it, give it a class that Rouse serves.`);
  const fix = `Rouse serves it if there is one with the controller ${ownClass(view).controller}`;
  return finding(
    effect,
    `No IngressClass ${name} is in the input. ${fix}, or ${NGINX_CONTROLLER} under --ingress-nginx.`,
  );
}

/** A team often keeps a second class for hosts that must not be public. */
export function sharedAddressNotes(ingresses: readonly Ingress[], view: View): string[] {
  const names = new Set(ingresses.filter((it) => hasNginxClass(it, view)).flatMap((it) => classNames(it, view)));
  names.delete(ASSUMED_DEFAULT);
  if (!view.settings.ingressNginx || names.size < 2) return [];
  return [
    `Rouse serves the classes ${[...names].sort().join(", ")} at one address. If one is for internal hosts, guard its Ingresses with an allow list first.`,
  ];
}

function seemsNginx(ingress: Ingress, view: View): boolean {
  const annotated = Object.keys(ingress.metadata.annotations ?? {}).some((name) => name.startsWith(NGINX_PREFIX));
  return annotated || classNames(ingress, view).some((name) => name.includes("nginx"));
}
