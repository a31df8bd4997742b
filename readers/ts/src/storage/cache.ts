/** What an entry costs beyond its bytes, so that tiny entries are bounded too. */
const OVERHEAD = 256;

/** Keeps the most recently used values up to a number of bytes, and always the latest. */
export class Cache<V extends { byteLength: number }> {
  private readonly entries = new Map<string, V>();
  private used = 0;

  constructor(private readonly capacity: number) {}

  get(key: string): V | undefined {
    const value = this.entries.get(key);
    if (value) this.set(key, value);
    return value;
  }

  set(key: string, value: V): void {
    this.drop(key);
    this.used += value.byteLength + OVERHEAD;
    for (const oldest of this.entries.keys()) {
      if (this.used <= this.capacity) break;
      this.drop(oldest);
    }
    this.entries.set(key, value);
  }

  private drop(key: string): void {
    const value = this.entries.get(key);
    if (value) this.used -= value.byteLength + OVERHEAD;
    this.entries.delete(key);
  }
}
