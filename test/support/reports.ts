import { expect } from "bun:test";
import { eventually } from "./eventually.ts";

/** Waits until what `read` gives matches `expected`, and returns it. */
export function becomes(read, expected, limitMs) {
  return eventually(async () => {
    const found = await read();
    // Inside an object, `expected` may also be a matcher such as `expect.arrayContaining`.
    expect({ found }).toMatchObject({ found: expected });
    return found;
  }, limitMs);
}

/** A revision's report when it has no instance and wants none. */
export const ASLEEP = { scale: { desired: 0, ready: 0 }, instances: [] };
