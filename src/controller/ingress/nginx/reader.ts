import { quote } from "../../../manifest/findings.ts";
import type { Problem } from "../../../model/condition.ts";
import { type ObjectRef, refOf } from "../../../model/object.ts";
import type { View } from "../../../model/plan.ts";
import type { Ingress } from "../objects.ts";

export const NGINX_PREFIX = "nginx.ingress.kubernetes.io/";

/** The spellings of Go's `strconv.ParseBool`, which ingress-nginx uses. */
export const TRUE = ["1", "t", "T", "true", "TRUE", "True"];
const FALSE = ["0", "f", "F", "false", "FALSE", "False"];

/** An annotation as it is written, by its name without the prefix. */
export function nginxAnnotation({ metadata }: Ingress, name: string): string | undefined {
  return metadata.annotations?.[NGINX_PREFIX + name];
}

/**
 * Reads one Ingress's ingress-nginx annotations, by their names without the prefix. It notes which were read, so that
 * the rest can be reported, and collects what will differ from ingress-nginx and what cannot be served.
 */
export class NginxReader {
  readonly source: ObjectRef;
  readonly problems: Problem[] = [];
  readonly refusals: Problem[] = [];
  readonly #read = new Set<string>();

  constructor(
    readonly ingress: Ingress,
    readonly view: View,
  ) {
    this.source = refOf("Ingress", ingress);
  }

  /** A blank value counts as none, because charts render one for each value that is not set. */
  text(name: string): string | undefined {
    this.#read.add(name);
    return nginxAnnotation(this.ingress, name)?.trim() || undefined;
  }

  flag(name: string): boolean | undefined {
    const text = this.text(name);
    if (text === undefined) return undefined;
    if (TRUE.includes(text) || FALSE.includes(text)) return TRUE.includes(text);
    return this.invalid(name, '"true" or "false"');
  }

  integer(name: string): number | undefined {
    const text = this.text(name);
    if (text === undefined) return undefined;
    return /^\+?\d{1,15}$/.test(text) ? Number(text) : this.invalid(name, "a whole number");
  }

  /** The choice that the value names, in any case. */
  choice<T extends string>(name: string, choices: readonly T[]): T | undefined {
    const text = this.text(name)?.toLowerCase();
    if (text === undefined) return undefined;
    return choices.find((each) => each.toLowerCase() === text) ?? this.invalid(name, choices.join(" or "));
  }

  /** Keeps annotations from being reported as unread, where their values are not needed here. */
  markRead(...names: string[]): void {
    for (const name of names) this.#read.add(name);
  }

  /** For a bad value that the Ingress works without. */
  invalid(name: string, expected: string): undefined {
    const message = `${NGINX_PREFIX}${name}: ${quote(this.text(name) ?? "")} is not valid and has no effect; write ${expected}.`;
    this.problems.push({ reason: "InvalidAnnotation", message });
  }

  /** The Ingress is served, but not as ingress-nginx would. `how` says what differs and what to do. */
  differs(name: string, how: string): void {
    this.#read.add(name);
    this.problems.push({ reason: "AnnotationDiffers", message: `${NGINX_PREFIX}${name}: ${how}.` });
  }

  /** A protection cannot be given, so the Ingress's requests get 500. `why` also says what to do. */
  refuse(name: string, why: string): undefined {
    this.#read.add(name);
    this.refusals.push({ reason: "UnsupportedAnnotation", message: `${NGINX_PREFIX}${name}: ${why}.` });
  }

  /** The annotations that have a value which nothing has asked for. */
  unread(): string[] {
    return Object.entries(this.ingress.metadata.annotations ?? {})
      .filter(([name, value]) => name.startsWith(NGINX_PREFIX) && value.trim() !== "")
      .map(([name]) => name.slice(NGINX_PREFIX.length))
      .filter((name) => !this.#read.has(name));
  }
}
