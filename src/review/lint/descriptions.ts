import { wordsOf } from '../../schema/nearest.ts';
import { clip } from '../../schema/rule-text.ts';
import { isFunctionWord, termsOf } from '../../toolbox/search/words.ts';
import { EMPTY_NOUNS, EMPTY_VERBS, FETCHING_VERBS, isAmongWords, READING_VERBS, saysWhen } from './english.ts';
import type { Flaw, Subject } from './finding.ts';

const FIX = 'Say what it does and returns, and add a sentence that starts "Use this when".';
const MAX_VAGUE_WORDS = 8;
/** A description with more words of its own usually lets the reader guess the rest. */
const MAX_THIN_WORDS = 1;
const PADDING = new Set(termsOf('given specified specific provided selected new existing tool function'));
const PLACEHOLDER = /^([.?-]+|(todo|tbd|fixme|n\/a|none|(no |tool )?description)[.:]?)$/i;

const IMPLEMENTATION = new RegExp(
  [
    /\b(calls?|hits?|invokes?|wraps?|proxies( to)?)\s+(the |an? |our )?(\S+ ){0,3}(endpoint|rpc|stored procedure|lambda)\b/,
    /^(calls?|hits?|invokes?|wraps?) (the |our )?((\S+ ){1,3}(api|method|function)\.?$|\/\w|https?:|[\w.]+\(\))/,
    /^(an? )?(thin |simple )?wrapper (a?round|for|over)\b/,
    /^((makes?|sends?|does|performs?) an? )?(http )?(get|post|put|patch|delete) ((request|call) )?(to |on )?(\/\w|https?:)/,
    /^((runs?|executes?) )?select \S+ from \S+ where\b/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'i',
);

const RESULT = /\b(return\w*|respon(ds?|se)|results?|outputs?|gives?|yields?)\b/i;

/** At most one flaw, since rewriting the description mends them all. */
export function* checkDescription({ tool, description, isEnglish, terms }: Subject): Generator<Flaw> {
  const flaw = (rule: Flaw['rule'], reason: string, fix = FIX): Flaw => ({
    rule,
    pointer: '/description',
    reason,
    fix,
  });
  if (!description) return yield flaw('missing-description', 'The model has only the name to go by.');
  const vague = () => flaw('vague-description', `"${description}" doesn't tell the model what it would get or change.`);
  if (description === tool.name || PLACEHOLDER.test(description)) return yield vague();
  if (!isEnglish) return;

  const [opening = ''] = description.split(/(?<=[.!?])\s|\n/, 1);
  const words = wordsOf(clip(description, 400));
  const implementation = IMPLEMENTATION.exec(clip(opening, 400));
  if (implementation) {
    const fix = 'Say what the user gets from it, and when to use it. Leave out how it works.';
    yield flaw('implementation-description', `"${clip(opening, 80)}" is about how the tool is built.`, fix);
  } else if (isVague(words)) {
    yield vague();
  } else if (!saysWhen(description)) {
    const tellsResult =
      tool.outputSchema || RESULT.test(description) || words.some((word) => isAmongWords(READING_VERBS, word));
    const named = new Set(termsOf(wordsOf(tool.name).join(' ')));
    const added = terms.filter((term) => !isFunctionWord(term) && !PADDING.has(term) && !named.has(term));
    yield tellsResult || added.length > MAX_THIN_WORDS
      ? flaw('no-use-when', "It doesn't say when to use the tool.", 'Add a sentence that starts "Use this when".')
      : flaw(
          'thin-description',
          `"${description}" adds little to the name: neither when to use the tool nor what it returns.`,
        );
  }
}

/** Short, and with at most one word of substance beside a filler such as "data" or "handles". */
function isVague(words: readonly string[]): boolean {
  if (words.length > MAX_VAGUE_WORDS) return false;
  const [first = ''] = words;
  const isFiller = (word: string) => /^(data|info|information|details|stuff|things?|something|various)$/.test(word);
  const substance = words.filter(
    (word) =>
      !termsOf(word).every(isFunctionWord) &&
      ![EMPTY_VERBS, EMPTY_NOUNS, FETCHING_VERBS].some((empty) => isAmongWords(empty, word)),
  );
  const hasFiller = words.some(isFiller) || /^(handle|process|manage|do|deal)(s|es)?$/.test(first);
  return substance.length <= (hasFiller ? 1 : 0);
}
