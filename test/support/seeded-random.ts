/** Numbers in [0, 1) that depend only on the seed, so that a failure can be replayed. */
export function seededRandom(seed) {
  let count = 0;
  return () => Bun.hash.xxHash32(`${count++}`, seed) / 2 ** 32;
}
