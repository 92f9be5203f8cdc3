/** Works out each object's result once. API objects and routes are replaced and never edited, so it stays right. */
export function memoized<K extends object, V>(compute: (key: K) => V): (key: K) => V {
  const results = new WeakMap<K, V>();
  return (key) => results.getOrInsertComputed(key, compute);
}
