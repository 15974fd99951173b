/** Gives one vector for each text, in the same order. */
export type Embed = (texts: string[]) => PromiseLike<readonly ArrayLike<number>[]> | readonly ArrayLike<number>[];

/** Small enough for embedding APIs that cap a request at about a hundred texts. */
const BATCH_SIZE = 64;
/** Vectors kept for tools that have left the list, since a server that went down tends to come back. */
const SPARE_VECTORS = 10_000;

/** Calls the user's embedding function in batches, checks what it returns, and keeps the vectors of tools. */
export class Embedder {
  readonly #embed: Embed;
  readonly #cache = new Map<string, Float32Array>();
  #queue: Promise<unknown> = Promise.resolve();

  constructor(embed: Embed) {
    this.#embed = embed;
  }

  /** A unit vector for each text, not cached. */
  async fresh(texts: string[]): Promise<Float32Array[]> {
    const vectors = await this.#embed([...texts]);
    if (!Array.isArray(vectors) || vectors.length !== texts.length) {
      throw new TypeError(
        `embed must return an array with one vector for each text, and it was given ${texts.length}.`,
      );
    }
    return vectors.map(toUnit);
  }

  /** The same from the cache, each with `size` numbers. Callers take turns, so that no text is embedded twice. */
  cached(texts: string[], size: number): Promise<Float32Array[]> {
    const vectors = this.#queue.then(() => this.#fill(texts, size));
    this.#queue = vectors.catch(() => {});
    return vectors;
  }

  async #fill(texts: string[], size: number): Promise<Float32Array[]> {
    const wanted = new Set(texts);
    const missing = [...wanted].filter((text) => this.#cache.get(text)?.length !== size);
    for (let start = 0; start < missing.length; start += BATCH_SIZE) {
      const batch = missing.slice(start, start + BATCH_SIZE);
      const vectors = await this.fresh(batch);
      const odd = vectors.find((vector) => vector.length !== size);
      if (odd) throw new TypeError(`embed returned vectors of ${size} and of ${odd.length} numbers. Use one model.`);
      for (const [i, text] of batch.entries()) this.#cache.set(text, vectors[i] as Float32Array);
    }
    for (const text of this.#cache.keys()) {
      if (this.#cache.size <= wanted.size + SPARE_VECTORS) break;
      if (!wanted.has(text)) this.#cache.delete(text);
    }
    return texts.map((text) => this.#cache.get(text) as Float32Array);
  }
}

export function dot(a: Float32Array, b: Float32Array): number {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += (a[i] as number) * (b[i] as number);
  return sum;
}

function toUnit(numbers: ArrayLike<number> | undefined): Float32Array {
  const vector = Float32Array.from(numbers ?? []);
  const length = Math.sqrt(dot(vector, vector));
  if (!vector.length || !Number.isFinite(length)) {
    throw new TypeError('embed must return each vector as an array of finite numbers.');
  }
  return length ? vector.map((number) => number / length) : vector;
}
