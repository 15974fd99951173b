import type { ToolText } from './tool-text.ts';
import { isFunctionWord, isVague, runsOf, type Term, termsOf } from './words.ts';

const FIELD_WEIGHTS = { name: 2, description: 1, values: 1, parameters: 0.5, details: 0.4 };
/** BM25's k1 and b. */
const SATURATION = 1.4;
const LENGTH_PENALTY = 0.4;
/** The weight of each kind of match, where that of a whole, specific word is 1. */
const MATCH_WEIGHTS = { partial: 0.5, vague: 0.5, pair: 0.2, functionWord: 0.1 };
/** Shorter parts turn up in too many unrelated words: `car` in `card`, `turn` in `return`. */
const SHORTEST = { start: 4, inner: 5 };
/** A partial match scans the vocabulary, so only this many terms of a query get one. */
const MOST_SCANS = 64;

/** The tools that have a term, and how much of it each has, weighted by field and by the field's length. */
interface Postings {
  tools: number[];
  amounts: number[];
}

/** Ranks tools by the words that they share with a query (BM25F). A tool is known by its position in `texts`. */
export class WordIndex {
  readonly #postings = new Map<Term, Postings>();
  /** Every word, one a line. */
  readonly #vocabulary: string;

  constructor(texts: readonly ToolText[]) {
    const known = new Map<string, Term[]>();
    // Most of the time goes on the words of descriptions, so each of them costs a single look-up.
    const postingsByRun = new Map<string, Postings[]>();
    const learn = (run: string) => {
      const postings = termsOf(run, known).flatMap((term) => (isFunctionWord(term) ? [] : this.#postingsOf(term)));
      postingsByRun.set(run, postings);
      return postings;
    };
    const fields = (Object.keys(FIELD_WEIGHTS) as (keyof ToolText)[]).map((field) => ({
      field,
      usualLength: meanLength(texts.map((text) => text[field])),
    }));
    texts.forEach((text, tool) => {
      for (const { field, usualLength } of fields) {
        const length = text[field].length / usualLength;
        const amount = FIELD_WEIGHTS[field] / (1 - LENGTH_PENALTY + LENGTH_PENALTY * length);
        if (field === 'name') {
          // In a name, small words and order matter: `turn_on` and `turn_off`, `csv_to_json` and `json_to_csv`.
          const terms = termsOf(text.name, known);
          for (const term of terms.concat(pairsOf(terms))) addTo(this.#postingsOf(term), tool, amount);
          continue;
        }
        for (const run of runsOf(text[field])) {
          for (const postings of postingsByRun.get(run) ?? learn(run)) addTo(postings, tool, amount);
        }
      }
    });
    const words = [...this.#postings.keys()].filter((term) => !isFunctionWord(term) && !isPair(term));
    this.#vocabulary = `\n${words.join('\n')}\n`;
  }

  /** A score above zero for each of `candidates` that matches. A word's rarity is judged among them alone. */
  scores(query: string, candidates: ReadonlySet<number>): Map<number, number> {
    const terms = termsOf(query);
    const distinct = [...new Set(terms)];
    const words = distinct.filter((term) => !isFunctionWord(term));
    const scores = new Map<number, number>();
    const add = (matches: Map<number, number>, weight: number) => {
      for (const [tool, score] of matches) scores.set(tool, (scores.get(tool) ?? 0) + weight * score);
    };

    words.forEach((word, i) => {
      const partialMatches = i < MOST_SCANS ? this.#partialMatchesOf(word) : [];
      add(this.#matches(word, partialMatches, candidates), isVague(word) ? MATCH_WEIGHTS.vague : 1);
    });
    for (const pair of new Set(pairsOf(terms))) add(this.#matches(pair, [], candidates), MATCH_WEIGHTS.pair);
    // A function word only orders the tools that were found, unless the query has nothing else.
    const found = words.length ? new Set(scores.keys()) : candidates;
    for (const term of distinct.filter(isFunctionWord)) add(this.#matches(term, [], found), MATCH_WEIGHTS.functionWord);
    return scores;
  }

  #postingsOf(term: Term): Postings {
    let postings = this.#postings.get(term);
    if (!postings) {
      postings = { tools: [], amounts: [] };
      this.#postings.set(term, postings);
    }
    return postings;
  }

  /** The words that hold this one (`weather` in `getweather`) or begin it (`repo` in `repository`). */
  #partialMatchesOf(word: Term): Term[] {
    if (word.length < SHORTEST.start) return [];
    const partialMatches: Term[] = [];
    for (let length = SHORTEST.start; length < word.length; length++) partialMatches.push(word.slice(0, length));
    // The stemmer takes more from the end of a compound than from the word alone.
    const part = word.length < SHORTEST.inner ? `\n${word}` : word.slice(0, Math.max(SHORTEST.inner, word.length - 2));
    const lines = this.#vocabulary;
    for (let at = lines.indexOf(part); at >= 0; ) {
      const end = lines.indexOf('\n', at + 1);
      partialMatches.push(lines.slice(lines.lastIndexOf('\n', at) + 1, end));
      at = lines.indexOf(part, end);
    }
    return partialMatches;
  }

  /** Each candidate's best score for a term or one of its partial matches. */
  #matches(term: Term, partialMatches: Term[], candidates: ReadonlySet<number>): Map<number, number> {
    const best = new Map<number, number>();
    let termRarity = Infinity;
    for (const match of new Set([term, ...partialMatches])) {
      const { tools = [], amounts = [] } = this.#postings.get(match) ?? {};
      const count = tools.reduce((sum, tool) => sum + Number(candidates.has(tool)), 0);
      if (!count) continue;
      const rarity = Math.log(1 + (candidates.size - count + 0.5) / (count + 0.5));
      if (match === term) termRarity = rarity;
      // A rare partial match of a common word must not outrank the word itself.
      const weight = match === term ? rarity : MATCH_WEIGHTS.partial * Math.min(rarity, termRarity);
      tools.forEach((tool, i) => {
        const amount = amounts[i] as number;
        const score = (weight * amount * (SATURATION + 1)) / (amount + SATURATION);
        if (candidates.has(tool) && score > (best.get(tool) ?? 0)) best.set(tool, score);
      });
    }
    return best;
  }
}

function addTo({ tools, amounts }: Postings, tool: number, amount: number): void {
  const last = tools.length - 1;
  if (last >= 0 && tools[last] === tool) amounts[last] = (amounts[last] as number) + amount;
  else {
    tools.push(tool);
    amounts.push(amount);
  }
}

const isPair = (term: Term): boolean => term.includes(' ');

function pairsOf(terms: Term[]): Term[] {
  const words = terms.filter((term) => !isFunctionWord(term));
  return words.slice(1).map((word, i) => `${words[i]} ${word}`);
}

function meanLength(texts: string[]): number {
  const written = texts.filter(Boolean);
  return written.reduce((sum, text) => sum + text.length, 0) / written.length || 1;
}
