import { stemmer } from 'stemmer';
import { wordsOf } from '../../schema/nearest.ts';

const UNSPACED = String.raw`\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{scx=Hang}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Mymr}`;
const UNSPACED_RUN = new RegExp(`([${UNSPACED}]+)`, 'u');
/** Anything longer is data, such as a hash or base64. */
const LONGEST_WORD = 64;

/** English words that only hold a sentence together. In other languages, their frequency alone weighs them down. */
const FUNCTION_WORDS = new Set(
  `a about above after again all also am an and any are as at be because been before being below between both but by can
  could d did do does doing during each few for from further had has have having he hello her here hers hey hi him his
  how i if in into is it its itself just kindly like ll m me more most my myself need no nor not of on once only or
  other our ours over own please re s same she should so some such t than thank thanks that the their theirs them then
  there these they this those through to too under until us ve very want was we were what when where which while who
  whom why will with would you your yours`.split(/\s+/),
);

/** Words that fit a request for anything. A small catalog can't show that by their frequency. */
const VAGUE_TERMS = new Set(
  `able anything ask assist assistance available based best certain come current currently detail different find get
  give go good great help include info information interested know latest let look make many much new now offer one
  particular possible provide really recent recommend regarding related relevant see show someone something specific
  specifically suggest sure take tell thing today try use various way well`
    .split(/\s+/)
    .map((word) => stemmer(word)),
);

/** What the index stores for a word: its stem, or a function word as it is, marked so that no stem equals it. */
export type Term = string;

export const isFunctionWord = (term: Term): boolean => term.startsWith('_');
export const isVague = (term: Term): boolean => VAGUE_TERMS.has(term) || /^\d+$/.test(term);

/** The runs of letters and digits in a text, without accents or width variants. */
export function runsOf(text: string): string[] {
  if (!/[^\0-\x7f]/.test(text)) return text.match(/[a-z\d]+/gi) ?? [];
  const plain = text
    .normalize('NFKD')
    .replace(/[\u0300-\u036f]/g, '')
    .normalize('NFC');
  return plain.match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
}

/** One text for all spellings of a name: `get_order`, `getOrder` and `get order`. */
export function nameKey(name: string): string {
  return runsOf(name).join('').toLowerCase();
}

/** The terms of a text, in order. `known` saves work when many texts share their words. */
export function termsOf(text: string, known = new Map<string, Term[]>()): Term[] {
  const terms: Term[] = [];
  for (const run of runsOf(text)) {
    let ofRun = known.get(run);
    if (!ofRun) {
      ofRun = /^[A-Z]?[a-z]{1,63}$/.test(run)
        ? [termOf(run.toLowerCase())]
        : run.split(UNSPACED_RUN).flatMap((part, i) => (i % 2 ? characterTerms(part) : wordTerms(part)));
      known.set(run, ofRun);
    }
    for (const term of ofRun) terms.push(term);
  }
  return terms;
}

/** `GitHub` counts whole and by its parts, since a query may spell it either way. */
function wordTerms(word: string): Term[] {
  const parts = wordsOf(word);
  return (parts.length > 1 ? [...parts, word.toLowerCase()] : parts)
    .filter((part) => part.length <= LONGEST_WORD)
    .map(termOf);
}

const termOf = (word: string): Term => (FUNCTION_WORDS.has(word) ? `_${word}` : stemmer(word));

/** Without spaces, overlapping pairs of characters stand in for words. One Han character can be a word too. */
function characterTerms(run: string): Term[] {
  const characters = [...run];
  if (characters.length === 1) return characters;
  const pairs = characters.slice(1).map((character, i) => characters[i] + character);
  return pairs.concat(run.match(/\p{sc=Han}/gu) ?? []);
}
