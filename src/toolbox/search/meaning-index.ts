import { wordsOf } from '../../schema/nearest.ts';
import { clip } from '../../schema/rule-text.ts';
import { dot, type Embedder } from './embedder.ts';
import type { ToolText } from './tool-text.ts';

/** The share of a tool's vector that comes from its signature; the rest comes from its description. */
const SIGNATURE_SHARE = 0.35;
/** Characters of a text that are embedded. Small models read less than this. */
const LONGEST_TEXT = 2000;
/** Similarities that spread less than this differ by rounding only. */
const LEAST_SPREAD = 1e-6;

/** Ranks tools by how close their vectors are to a query's. A tool is known by its position in `texts`. */
export class MeaningIndex {
  readonly #embedder: Embedder;
  /** Two for each tool: what it says that it does, then its signature. */
  readonly #texts: string[];
  #vectors: Float32Array[] = [];

  constructor(texts: readonly ToolText[], embedder: Embedder) {
    this.#embedder = embedder;
    this.#texts = texts.flatMap(({ name, description, parameters, values }) => [
      clip(`${spellOut(name)}: ${description}`.trim(), LONGEST_TEXT),
      clip(spellOut(`${name} ${parameters} ${values}`) || name, LONGEST_TEXT),
    ]);
  }

  /**
   * Each candidate's similarity in standard deviations from the mean, a scale that is the same for every model.
   * Empty if the vectors don't tell the candidates apart.
   */
  async scores(query: string, candidates: ReadonlySet<number>): Promise<Map<number, number>> {
    const [asked] = (await this.#embedder.fresh([clip(query, LONGEST_TEXT)])) as [Float32Array];
    if (this.#vectors[0]?.length !== asked.length) {
      this.#vectors = await this.#embedder.cached(this.#texts, asked.length);
    }
    const closeness = (text: number) => dot(asked, this.#vectors[text] as Float32Array);
    const tools = [...candidates];
    const similarities = tools.map(
      (tool) => (1 - SIGNATURE_SHARE) * closeness(2 * tool) + SIGNATURE_SHARE * closeness(2 * tool + 1),
    );
    const mean = meanOf(similarities);
    const spread = Math.sqrt(meanOf(similarities.map((similarity) => (similarity - mean) ** 2)));
    // A lone tool has nothing to be compared with.
    if (spread < LEAST_SPREAD) return new Map(tools.length === 1 && mean > 0 ? [[tools[0] as number, 0]] : []);
    return new Map(tools.map((tool, i) => [tool, ((similarities[i] as number) - mean) / spread]));
  }
}

const meanOf = (numbers: number[]): number => numbers.reduce((sum, number) => sum + number, 0) / numbers.length;

const spellOut = (identifiers: string): string => wordsOf(identifiers).join(' ');
