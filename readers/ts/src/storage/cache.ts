/** What an entry costs beyond its bytes, so that tiny entries are bounded too. */
const OVERHEAD = 256;

/** Keeps the most recently used values up to a number of bytes, and always the latest. */
export class Cache<V extends { byteLength: number }> {
  private readonly entries = new Map<string, V>();
  private readonly loading = new Map<string, Promise<V>>();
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

  /** Gives the value, and fetches it first if need be. Callers that come meanwhile share that fetch. */
  async load(key: string, fetch: () => Promise<V>): Promise<V> {
    const known = this.get(key) ?? this.loading.get(key);
    if (known) return known;
    const fetching = fetch();
    this.loading.set(key, fetching);
    try {
      const value = await fetching;
      this.set(key, value);
      return value;
    } finally {
      this.loading.delete(key);
    }
  }

  private drop(key: string): void {
    const value = this.entries.get(key);
    if (value) this.used -= value.byteLength + OVERHEAD;
    this.entries.delete(key);
  }
}
