/**
 * Orders the calls of a turn, which a framework starts all at once: each write goes alone, and reads that are next to
 * each other go together. A call is `held` if one before it waits or has thrown.
 */
export class CallQueue {
  /** Settles when every call so far has, and says whether any of them holds up the next. */
  #all = Promise.resolve(false);
  /** The same for the calls before the reads with which the queue ends. */
  #beforeReads: Promise<boolean> | undefined;

  add<T>(isWrite: boolean, send: (held: boolean) => Promise<T>, waits: (sent: T) => boolean): Promise<T> {
    const earlier = this.#all;
    this.#beforeReads = isWrite ? undefined : (this.#beforeReads ?? earlier);
    const sending = (this.#beforeReads ?? earlier).then(send);
    this.#all = sending.then(waits, () => true).then(async (holds) => (await earlier) || holds);
    return sending;
  }
}
