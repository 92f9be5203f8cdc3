import type { Labels } from "../model/object.ts";
import { parseDuration } from "./duration.ts";
import { type Draft, type Field, quote } from "./findings.ts";
import { legacySpelling } from "./names.ts";
import { describeRange, MAY_BE_EMPTY, numberSyntax, RANGES, type Range } from "./ranges.ts";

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
    const legacy = legacySpelling(name);
    const value = this.#annotations[name];
    const legacyValue = legacy === name ? undefined : this.#annotations[legacy];
    if (value === undefined) return legacyValue;
    if (legacyValue !== undefined && legacyValue !== value) {
      this.#field.at(legacy).warn(`is overridden by ${name}; remove one of the two`);
    }
    return value;
  }

  choice<T extends string>(name: string, choices: readonly T[]): T | undefined {
    return this.#read(
      name,
      () => `one of ${choices.join(", ")}`,
      (text) => choices.find((choice) => choice === text),
    );
  }

  flag(name: string): boolean {
    return this.choice(name, ["true", "false"]) === "true";
  }

  /** A number, or a duration in milliseconds. */
  amount(name: keyof typeof RANGES): number | undefined {
    const range = RANGES[name];
    return this.#read(
      name,
      () => describeRange(range),
      (text) => {
        const value = parseAmount(text, range);
        return value !== undefined && value >= range.min && value <= range.max ? value : undefined;
      },
    );
  }

  #read<T>(name: string, expected: () => string, parse: (text: string) => T | undefined): T | undefined {
    const text = this.text(name);
    if (text === undefined || (text === "" && MAY_BE_EMPTY.includes(name))) return undefined;
    const value = parse(text);
    if (value === undefined) this.field(name).error(`${quote(text)} is not valid; write ${expected()}`);
    return value;
  }

  #spelling(name: string): string {
    const legacy = legacySpelling(name);
    return this.#annotations[name] === undefined && this.#annotations[legacy] !== undefined ? legacy : name;
  }
}

function parseAmount(text: string, range: Range): number | undefined {
  if (range.type === "number") return new RegExp(numberSyntax(range)).test(text) ? Number(text) : undefined;
  const durationMs = parseDuration(text);
  return range.whole && (durationMs ?? 0) % 1_000 !== 0 ? undefined : durationMs;
}
