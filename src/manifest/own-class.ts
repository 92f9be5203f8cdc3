// What tells one installation's objects and writes from another's.
import { DNS_NAME, isDnsLabel } from "../model/addresses/dns.ts";
import { FIELD_MANAGER } from "../model/object.ts";
import type { OwnClass, View } from "../model/plan.ts";
import { CONTROLLER_NAME, controllerNameOf, DEFAULT_CLASS } from "./names.ts";

/** A controller's name as both an IngressClass and a GatewayClass accept it, as the source of a pattern. */
export const CONTROLLER_SYNTAX = `${DNS_NAME}/[A-Za-z0-9/._~-]+`;
export const LONGEST_CONTROLLER = 250;
/** A class's name is part of its default controller's, so it must be shorter than Kubernetes itself requires. */
export const LONGEST_CLASS = LONGEST_CONTROLLER - controllerNameOf("").length;

export interface ClassOptions {
  ingressClass?: string;
  controllerName?: string;
}

export function ownClassOf({ ingressClass: name = DEFAULT_CLASS, controllerName }: ClassOptions): OwnClass {
  const controller = controllerName || controllerNameOf(name);
  return { name, controller, fieldManager: fieldManagerOf(controller) };
}

const DEFAULT = ownClassOf({});

export function ownClass({ settings }: Pick<View, "settings">): OwnClass {
  return settings.ownClass ?? DEFAULT;
}

/** A field manager that comes from a user agent can have no slash, and is shorter than a controller's name may be. */
export function fieldManagerOf(controller: string): string {
  if (controller === CONTROLLER_NAME) return FIELD_MANAGER;
  const name = controller.slice(CONTROLLER_NAME.length + 1);
  const readable = isDnsLabel(name) && controllerNameOf(name) === controller;
  return `${FIELD_MANAGER}.${readable ? name : Bun.SHA256.hash(controller, "hex").slice(0, 16)}`;
}

/** Whether this is the field manager of a gateway, of whichever installation. */
export function isRouseManager(manager: string | undefined): boolean {
  return manager === FIELD_MANAGER || manager?.startsWith(`${FIELD_MANAGER}.`) === true;
}
