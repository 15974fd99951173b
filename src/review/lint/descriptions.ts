import { wordsOf } from '../../schema/nearest.ts';
import { clip } from '../../schema/rule-text.ts';
import { isFunctionWord, termsOf } from '../../toolbox/search/words.ts';
import { FETCHING_VERBS, isAmongWords, READING_VERBS, saysWhen, VAGUE_NOUNS, VAGUE_VERBS } from './english.ts';
import type { LintedTool, Problem } from './finding.ts';

const FIX = 'Say what it does and returns, and add a sentence that starts "Use this when".';
const MAX_VAGUE_WORDS = 8;
/** A description is thin if it adds at most this many words to those of the tool's name. */
const MAX_THIN_WORDS = 1;
const FILLER_TERMS = new Set(termsOf('given specified specific provided selected new existing tool function'));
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

/** At most one problem, since rewriting the description fixes them all. */
export function* checkDescription({ tool, description, isEnglish, terms }: LintedTool): Generator<Problem> {
  const problem = (rule: Problem['rule'], reason: string, fix = FIX): Problem => ({
    rule,
    pointer: '/description',
    reason,
    fix,
  });
  if (!description) return yield problem('missing-description', 'The model has only the name to go by.');
  const vague = () =>
    problem('vague-description', `"${description}" doesn't tell the model what it would get or change.`);
  if (description === tool.name || PLACEHOLDER.test(description)) return yield vague();
  if (!isEnglish) return;

  const [opening = ''] = description.split(/(?<=[.!?])\s|\n/, 1);
  const words = wordsOf(clip(description, 400));
  const implementation = IMPLEMENTATION.exec(clip(opening, 400));
  if (implementation) {
    const fix = 'Say what the user gets from it, and when to use it. Leave out how it works.';
    yield problem('implementation-description', `"${clip(opening, 80)}" is about how the tool is built.`, fix);
  } else if (isVague(words)) {
    yield vague();
  } else if (!saysWhen(description)) {
    const describesResult =
      tool.outputSchema || RESULT.test(description) || words.some((word) => isAmongWords(READING_VERBS, word));
    const named = new Set(termsOf(wordsOf(tool.name).join(' ')));
    const added = terms.filter((term) => !isFunctionWord(term) && !FILLER_TERMS.has(term) && !named.has(term));
    yield describesResult || added.length > MAX_THIN_WORDS
      ? problem('no-use-when', "It doesn't say when to use the tool.", 'Add a sentence that starts "Use this when".')
      : problem(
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
      ![VAGUE_VERBS, VAGUE_NOUNS, FETCHING_VERBS].some((empty) => isAmongWords(empty, word)),
  );
  const hasFiller = words.some(isFiller) || /^(handle|process|manage|do|deal)(s|es)?$/.test(first);
  return substance.length <= (hasFiller ? 1 : 0);
}
