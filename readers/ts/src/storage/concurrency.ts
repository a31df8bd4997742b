/** Enough reads in flight to hide the latency of a network, and few enough for a browser's connections. */
const WORKERS = 8;

/** Maps a few items at a time. After a failure it starts no more, and rejects once those in flight have ended. */
export async function mapConcurrently<T, R>(
  items: readonly T[],
  work: (item: T, index: number) => Promise<R>,
): Promise<R[]> {
  const results: R[] = [];
  const failures = new Map<number, unknown>();
  let next = 0;
  const worker = async () => {
    while (next < items.length && failures.size === 0) {
      const index = next++;
      try {
        results[index] = await work(items[index]!, index);
      } catch (error) {
        failures.set(index, error);
      }
    }
  };
  await Promise.all(Array.from({ length: Math.min(WORKERS, items.length) }, worker));
  // The earliest item's failure is reported, so that the message does not depend on timing.
  if (failures.size > 0) throw failures.get(Math.min(...failures.keys()));
  return results;
}
