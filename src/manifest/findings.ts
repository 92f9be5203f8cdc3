import type { Labels } from "../model/object.ts";

export type FieldPath = readonly (string | number)[];

/** Something wrong with one field. The message says how to fix it. */
export interface Finding {
  path: FieldPath;
  message: string;
  /** The reason for a warning's Event. By default it is `SettingIgnored`. */
  reason?: "SlowWakeUp" | "InvalidValue" | "UnusualValue";
}

/** An error makes the object unusable. A warning names a setting that will not do what it seems to. */
export interface Findings {
  errors: Finding[];
  warnings: Finding[];
}

/** A value in which any part may be missing, because validation removes malformed parts before it checks the rest. */
export type Draft<T> = T extends readonly (infer Item)[]
  ? (Draft<Item> | undefined)[]
  : T extends object
    ? { [Key in keyof T]?: Draft<T[Key]> }
    : T;

export type DraftMetadata = Draft<{ labels: Labels; annotations: Labels }>;

/** A place in an object, against which findings are recorded. */
export class Field {
  readonly #parent: Field | undefined;
  readonly #steps: FieldPath;

  constructor(
    readonly findings: Findings = { errors: [], warnings: [] },
    steps: FieldPath = [],
    parent?: Field,
  ) {
    this.#steps = steps;
    this.#parent = parent;
  }

  /** Worked out when it is asked for, since most fields have no finding. */
  get path(): FieldPath {
    return this.#parent ? [...this.#parent.path, ...this.#steps] : this.#steps;
  }

  at(...steps: FieldPath): Field {
    return new Field(this.findings, steps, this);
  }

  /** The items that are present in the list at this field, each with its own field. */
  items<T>(list: readonly (T | undefined)[] | undefined): [T, Field][] {
    const items: [T, Field][] = [];
    list?.forEach((item, index) => {
      if (item !== undefined) items.push([item, this.at(index)]);
    });
    return items;
  }

  /** Whether an error has been recorded at this field or inside it. */
  get hasErrors(): boolean {
    if (this.findings.errors.length === 0) return false;
    const own = this.path;
    return this.findings.errors.some(({ path }) => own.every((step, depth) => path[depth] === step));
  }

  error(message: string): void {
    this.findings.errors.push({ path: this.path, message });
  }

  warn(message: string, reason?: Finding["reason"]): void {
    this.findings.warnings.push({ path: this.path, message, ...(reason && { reason }) });
  }

  /**
   * For a bad value that the object works without. The gateway leaves the value out and warns, and `rouse check` fails,
   * so that a pipeline catches the mistake before it is deployed.
   */
  invalidValue(message: string): void {
    this.warn(message, "InvalidValue");
  }
}

const MAX_QUOTED_LENGTH = 80;

/** Input as it may appear in a message: short, and with nothing that a terminal would obey or hide. */
export function quote(text: string): string {
  const short = text.length > MAX_QUOTED_LENGTH ? `${text.slice(0, MAX_QUOTED_LENGTH)}...` : text;
  return JSON.stringify(short).replace(
    /(?! )[\p{C}\p{Z}]/gu,
    (hidden) => `\\u${hidden.codePointAt(0)?.toString(16).padStart(4, "0")}`,
  );
}

/** `spec.containers[0].image`, or `metadata.annotations["a/b"]`. */
export function formatPath(path: FieldPath): string {
  const steps = path.map((step) => {
    if (typeof step === "number") return `[${step}]`;
    return /^[\w-]{1,80}$/.test(step) ? `.${step}` : `[${quote(step)}]`;
  });
  return steps.join("").replace(/^\./, "");
}

/** One line: `FIELD: MESSAGE`, for each finding. */
export function describeFindings(findings: readonly Finding[]): string {
  return findings.map(({ path, message }) => `${formatPath(path)}: ${message}`).join("; ");
}
