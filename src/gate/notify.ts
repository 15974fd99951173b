/** A listener only watches. Its failure must not come between a claim and its run, or a run and its record. */
export function notify<T>(listener: (event: T) => unknown, event: T): void {
  (async () => listener(event))().catch(() => {});
}
