import type { ToolDefinition } from '../../tool/tool.ts';
import { type Embed, Embedder } from './embedder.ts';
import { MeaningIndex } from './meaning-index.ts';
import { textOf } from './tool-text.ts';
import { WordIndex } from './word-index.ts';
import { nameKey } from './words.ts';

const DEFAULT_LIMIT = 5;
/** Standard deviations of similarity that one point of word score is worth. */
const WORD_WEIGHT = 0.28;

interface Catalog {
  tools: readonly ToolDefinition[];
  nameKeys: string[];
  words: WordIndex;
  meanings: MeaningIndex | undefined;
}

/** Finds tools by their words and, given `embed`, by their meaning. */
export class ToolSearch {
  readonly #embedder: Embedder | undefined;
  #catalog: Catalog | undefined;

  constructor(embed?: Embed) {
    this.#embedder = embed && new Embedder(embed);
  }

  /** The best matches among the `visible` tools, best first. `tools` is indexed again when it is another array. */
  async search<T extends ToolDefinition>(
    tools: readonly T[],
    query: string,
    { limit = DEFAULT_LIMIT, visible }: { limit?: number; visible: (tool: T) => boolean },
  ): Promise<T[]> {
    const candidates = new Set<number>();
    for (const [i, tool] of tools.entries()) if (visible(tool)) candidates.add(i);
    const text = query.trim();
    if (!text || !limit || !candidates.size) return [];

    const { nameKeys, words, meanings } = this.#catalogOf(tools);
    const scores = (await meanings?.scores(text, candidates)) ?? new Map<number, number>();
    for (const [i, score] of words.scores(text, candidates)) scores.set(i, (scores.get(i) ?? 0) + WORD_WEIGHT * score);

    // Whoever asks for a tool by name gets it first: as spelt, then in any other spelling.
    const key = nameKey(text);
    for (const i of candidates) {
      if (tools[i]?.name === text) scores.set(i, Number.MAX_VALUE);
      else if (key && nameKeys[i] === key) scores.set(i, Number.MAX_VALUE / 2);
    }
    return [...scores]
      .sort(([a, aScore], [b, bScore]) => bScore - aScore || a - b)
      .slice(0, limit)
      .map(([i]) => tools[i] as T);
  }

  #catalogOf(tools: readonly ToolDefinition[]): Catalog {
    if (this.#catalog?.tools !== tools) {
      const texts = tools.map(textOf);
      this.#catalog = {
        tools,
        nameKeys: tools.map(({ name }) => nameKey(name)),
        words: new WordIndex(texts),
        meanings: this.#embedder && new MeaningIndex(texts, this.#embedder),
      };
    }
    return this.#catalog;
  }
}
