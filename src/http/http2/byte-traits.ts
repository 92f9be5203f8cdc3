import { FIELD_VALUE, LOWER_CASE, TARGET, TOKEN } from "../grammar.ts";

/** Flags for where a byte is not allowed. They are gathered while a string is decoded, which saves a second pass. */
export const Trait = { notInValue: 0x10, notInTarget: 0x20, notInToken: 0x40, upperCase: 0x80 } as const;
export const ALL_TRAITS = 0xf0;

export const BYTE_TRAITS = Uint8Array.from(
  { length: 256 },
  (_, byte) =>
    (FIELD_VALUE[byte] ? 0 : Trait.notInValue) |
    (TARGET[byte] ? 0 : Trait.notInTarget) |
    (TOKEN[byte] ? 0 : Trait.notInToken) |
    (LOWER_CASE[byte] === byte ? 0 : Trait.upperCase),
);
