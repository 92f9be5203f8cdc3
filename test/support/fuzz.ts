import { seededRandom } from "./seeded-random.ts";

/** Random choices that depend only on the seed. */
export class Random {
  #next;

  constructor(seed) {
    this.#next = seededRandom(seed);
  }

  /** From 0 up to, but not including, `limit`. */
  below(limit) {
    return Math.floor(this.#next() * limit);
  }

  oneIn(count) {
    return this.below(count) === 0;
  }

  pick(choices) {
    return choices[this.below(choices.length)];
  }

  list(limit, make) {
    return Array.from({ length: this.below(limit) }, (_, index) => make(index));
  }

  text(length, alphabet) {
    return Array.from({ length }, () => this.pick(alphabet)).join("");
  }

  /** The bytes in pieces, each with a buffer of its own, as reads would give them. */
  split(bytes) {
    const pieces = [];
    const limit = Math.max(this.pick([2, 12, 200, 40_000]), bytes.length / 500);
    for (let at = 0; at < bytes.length; at += pieces.at(-1).length) {
      pieces.push(Buffer.from(bytes.subarray(at, at + 1 + this.below(limit))));
    }
    return pieces;
  }

  /** A copy with a few bytes changed, dropped or repeated. */
  mutate(original) {
    let bytes = Buffer.from(original);
    for (let count = 1 + this.below(3); count > 0; count--) {
      const at = this.below(bytes.length);
      if (this.oneIn(2)) bytes[at] ^= 1 << this.below(8);
      else if (this.oneIn(3)) bytes[at] = this.pick([0, 10, 13, 32, 58, 127, 128, 255]);
      else bytes = Buffer.concat([bytes.subarray(0, at), bytes.subarray(Math.max(0, at + this.below(40) - 20))]);
    }
    return bytes;
  }
}

/** `FUZZ_RUNS` seeds from `FUZZ_SEED` on. */
export function seeds(defaultRuns) {
  const first = Number(process.env.FUZZ_SEED ?? 1);
  return Array.from({ length: Number(process.env.FUZZ_RUNS ?? defaultRuns) }, (_, index) => first + index);
}

/** Checks a property for each of the `seeds`. A failure names its seed. */
export function forSeeds(defaultRuns, check) {
  for (const seed of seeds(defaultRuns)) {
    try {
      check(new Random(seed));
    } catch (error) {
      throw new Error(`failed with FUZZ_SEED=${seed} FUZZ_RUNS=1`, { cause: error });
    }
  }
}
