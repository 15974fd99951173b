// Checks that need the whole set. Tools are grouped by a key, never compared in pairs, so the cost stays linear.
import { nearest, wordsOf } from '../../schema/nearest.ts';
import { nameKey, termsOf } from '../../toolbox/search/words.ts';
import { descriptionOf } from '../fields.ts';
import { groupBy } from '../group-by.ts';
import { FETCHING_VERBS, isVerb, READING_VERBS, saysWhen, WRITING_VERBS } from './english.ts';
import { inSchema, type LintedTool, listed, type Problem } from './finding.ts';

const SAME_VERBS = [[...FETCHING_VERBS].join(' '), 'search find', 'create add', 'update edit modify', 'delete remove'];
const SAME_NOUNS = `profile preference preferences setting settings config configuration info information detail details
  data metadata`;

/** Maps each word to the first word in its group of synonyms. */
function synonymsBy(split: (words: string) => string[]): Map<string, string> {
  const kinds = [...SAME_VERBS, SAME_NOUNS].map(split);
  return new Map(kinds.flatMap((words) => words.map((word) => [word, words[0] as string])));
}
const WORD_SYNONYMS = synonymsBy(wordsOf);
const TERM_SYNONYMS = synonymsBy((words) => termsOf(words));

/** A tool whose name or description says the same as an earlier one's. */
export function* checkSimilarTools(lintedTools: readonly LintedTool[]): Generator<[LintedTool, Problem]> {
  const fix = 'Say in each description when to use it rather than the other, or merge the tools.';
  for (const [linted, { tool }] of similarPairs(lintedTools, normalizedName)) {
    const reason = `"${linted.tool.name}" is easily taken for "${tool.name}".`;
    yield [linted, { rule: 'similar-names', pointer: '/name', reason, fix }];
  }
  for (const [linted, { tool }] of similarPairs(lintedTools, normalizedDescription)) {
    const reason = `Its description says the same as that of "${tool.name}".`;
    yield [linted, { rule: 'similar-descriptions', pointer: '/description', reason, fix }];
  }
}

function* similarPairs(
  lintedTools: readonly LintedTool[],
  normalize: (linted: LintedTool) => string,
): Generator<[LintedTool, LintedTool]> {
  for (const [key, [first, ...others]] of groupBy(lintedTools, normalize)) {
    for (const other of key ? others : []) if (!areDistinguished(first, other)) yield [other, first];
  }
}

function areDistinguished(a: LintedTool, b: LintedTool): boolean {
  if (a.description === b.description) return false;
  const namesTheOther = a.description.includes(b.tool.name) || b.description.includes(a.tool.name);
  return namesTheOther || (saysWhen(a.description) && saysWhen(b.description));
}

/** Not stemmed: `get_user` and `get_users` are a pair that models know. */
function normalizedName({ tool }: LintedTool): string {
  const words = wordsOf(tool.name).filter((word) => !/^(v\d+|new|old)$/.test(word));
  return words.length > 1 ? replaceSynonyms(words, WORD_SYNONYMS) : words.join();
}

function normalizedDescription({ terms }: LintedTool): string {
  return replaceSynonyms(
    terms.filter((term) => term !== '_the'),
    TERM_SYNONYMS,
  );
}

function replaceSynonyms(words: readonly string[], synonyms: Map<string, string>): string {
  const plain = words.map((word) => synonyms.get(word) ?? word);
  return plain.filter((word, i) => word !== plain[i - 1]).join(' ');
}

const NAME = String.raw`[\`'"]?([a-z][a-z\d]{0,30}(?:[_-][a-z\d]{1,30}|[A-Z][a-z\d]{1,30}){1,8})\b(?![.:/=-]\w)[\`'"]?`;
const LEAD = '(?:[Uu]s(?:e|ing)|[Cc]all(?:ing)?|[Rr]un|[Ss]ee|[Tt]ry|from|by|via|with|after|before) (?:the )?';
const NO_TOOL = String.raw`(?![\`'"]? (?:prompt|resource|param|field|argument|option|flag|action|method|operation|scope))`;
const MENTION = new RegExp(String.raw`\b(?:${LEAD}${NAME}${NO_TOOL}|${NAME} tool\b)`, 'g');
const MAX_SEARCHED_FOR_GUESS = 300;

/** A description that sends the model to a tool that isn't there. */
export function* checkMentions(
  lintedTools: readonly LintedTool[],
  others: readonly string[],
): Generator<[LintedTool, Problem]> {
  const names = [...lintedTools.map(({ tool }) => tool.name), ...others];
  // A gateway puts a prefix on its tools' names, and not on the mentions of them.
  const endings = (words: string[]) => words.slice(0, 4).map((_, i) => words.slice(i).join(''));
  const tools = new Set(names.flatMap((name) => endings(wordsOf(name))));
  const keysAndValues = new Set<unknown>();
  for (const { key, layers } of lintedTools.flatMap(({ fields }) => fields)) {
    keysAndValues.add(key);
    for (const layer of layers) if (layer.kind === 'enum') for (const value of layer.values) keysAndValues.add(value);
  }
  for (const linted of lintedTools) {
    const texts = [
      { text: linted.description, pointer: '/description' },
      ...linted.fields.map((field) => ({ text: descriptionOf(field), pointer: inSchema(field.shape) })),
    ];
    const reported = new Set<string>();
    for (const { text, pointer } of texts) {
      for (const name of mentionsIn(text)) {
        if (tools.has(nameKey(name)) || keysAndValues.has(name) || reported.size === reported.add(name).size) continue;
        const guesses = names.length <= MAX_SEARCHED_FOR_GUESS ? nearest(name, names, 2) : [];
        const near = guesses.filter((guess) => guess !== linted.tool.name);
        const fix = `Correct the name${near.length ? ` (${listed(near)}?)` : ''}, add the tool, or drop the mention.`;
        yield [linted, { rule: 'unknown-tool', pointer, reason: `It mentions "${name}", which is no tool here.`, fix }];
      }
    }
  }
}

/** Tool names in a text: a name followed by "tool", or one that starts with a verb and follows "use", "call" or the like. */
function* mentionsIn(text: string): Generator<string> {
  if (!/[a-z\d](?:[_-][a-z\d]|[A-Z])/.test(text)) return;
  for (const [, used, called] of text.matchAll(MENTION)) {
    const words = wordsOf(used ?? called ?? '');
    const [first = ''] = words;
    const isProse =
      (used ?? called)?.includes('-') && /^(only|in|out|up|down|to|on|off|\w+ed|and)$/.test(words[1] ?? '');
    if (isProse) continue;
    if (used && (READING_VERBS.has(first) || WRITING_VERBS.has(first))) yield used;
    if (called && (called.includes('_') || words.some(isVerb))) yield called;
  }
}
