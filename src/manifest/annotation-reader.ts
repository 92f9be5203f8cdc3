import type { Labels } from "../model/object.ts";
import { formatDuration, parseDuration } from "./duration.ts";
import { type Draft, type Field, quote } from "./findings.ts";
import { legacySpelling } from "./names.ts";

export interface Range {
  min: number;
  max?: number;
  /** Whole numbers only; for a duration, whole seconds. */
  whole?: boolean;
}

const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
const INTEGER = /^[+-]?\d+$/;
const MAX_NUMBER = 2 ** 31 - 1;

/** Reads typed values from annotations. A bad value is recorded as an error and read as absent. */
export class AnnotationReader {
  readonly #annotations: Draft<Labels>;
  readonly #field: Field;

  constructor(annotations: Draft<Labels> | undefined, field: Field) {
    this.#annotations = annotations ?? {};
    this.#field = field;
  }

  /** The annotation's field, in the spelling that the user chose. */
  field(name: string): Field {
    return this.#field.at(this.#spelling(name));
  }

  text(name: string): string | undefined {
    const spelling = this.#spelling(name);
    const value = this.#annotations[spelling];
    const legacy = legacySpelling(name);
    if ((this.#annotations[legacy] ?? value) !== value) {
      this.#field.at(legacy).warn(`is overridden by ${name}; remove one of the two`);
    }
    return value;
  }

  choice<T extends string>(name: string, choices: readonly T[]): T | undefined {
    return this.#read(name, `one of ${choices.join(", ")}`, (text) => choices.find((choice) => choice === text));
  }

  flag(name: string): boolean {
    return this.choice(name, ["true", "false"]) === "true";
  }

  number(name: string, { min, max, whole }: Range): number | undefined {
    const bounds = max === undefined ? `of at least ${min}` : `from ${min} to ${max}`;
    return this.#read(name, `a ${whole ? "whole " : ""}number ${bounds}`, (text) => {
      const value = Number(text);
      return (whole ? INTEGER : DECIMAL).test(text) && value >= min && value <= (max ?? MAX_NUMBER) ? value : undefined;
    });
  }

  durationMs(name: string, { min, max, whole }: Range & { max: number }): number | undefined {
    const bounds = `from ${formatDuration(min)} to ${formatDuration(max)}${whole ? " in whole seconds" : ""}`;
    return this.#read(name, `a duration ${bounds}, with its unit, such as "30s" or "1m30s"`, (text) => {
      const value = parseDuration(text);
      if (value === undefined || value < min || value > max) return undefined;
      return whole && value % 1_000 !== 0 ? undefined : value;
    });
  }

  #read<T>(name: string, expected: string, parse: (text: string) => T | undefined): T | undefined {
    const text = this.text(name);
    if (text === undefined) return undefined;
    const value = parse(text);
    if (value === undefined) this.field(name).error(`${quote(text)} is not valid; write ${expected}`);
    return value;
  }

  #spelling(name: string): string {
    const legacy = legacySpelling(name);
    return this.#annotations[name] === undefined && this.#annotations[legacy] !== undefined ? legacy : name;
  }
}
