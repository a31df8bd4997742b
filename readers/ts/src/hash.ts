/** Mixes a 32-bit word into a hash, for tables in memory. */
export function mixWord(hash: number, word: number): number {
  let mixed = Math.imul(hash ^ word, 0x9e3779b1);
  mixed = Math.imul(mixed ^ (mixed >>> 15), 0x2c1b3c6d);
  return mixed ^ (mixed >>> 13);
}

/** A random first hash, so that a file cannot choose keys that collide. It affects only the speed. */
export function randomSeed(): number {
  return Math.floor(Math.random() * 2 ** 32);
}
