import { wordsOf } from '../../schema/nearest.ts';
import { isAmongWords, isVerb, READING_VERBS, VAGUE_NOUNS, VAGUE_VERBS, WRITING_VERBS } from './english.ts';
import type { LintedTool, Problem } from './finding.ts';

const FIX = 'Name what it does and to what, such as get_order or cancel_booking.';

export function* checkName({ tool, description, isEnglish }: LintedTool): Generator<Problem> {
  const words = wordsOf(tool.name)
    .map((word) => word.replace(/v?\d+$/, ''))
    .filter(Boolean);
  // No list has every verb, but a description such as "Solves an equation" shows that its first word is one.
  const opening = /^([a-z]+) (?:an?|the|all|two) /i.exec(description)?.[1]?.toLowerCase() ?? '';
  const verb = words.find((word) => isVerb(word) || isAmongWords(new Set([word]), opening));
  const isVagueWord = (word: string, i: number) =>
    VAGUE_VERBS.has(word) || (word === 'get' && !i) || isAmongWords(VAGUE_NOUNS, word);
  const inEnglish = /^[ -~]*$/.test(tool.name) && (isEnglish || !description);

  if (words.every(isVagueWord)) {
    yield { rule: 'vague-name', pointer: '/name', reason: `"${tool.name}" could be the name of any tool.`, fix: FIX };
  } else if (inEnglish && (!verb || words.length === 1)) {
    const reason = `"${tool.name}" doesn't say ${verb ? 'what it acts on' : 'what it does, with a verb'}.`;
    yield { rule: 'name-not-verb-noun', pointer: '/name', reason, fix: FIX };
  }

  const write = writingVerbIn(words);
  if (write && (tool.effect ? tool.effect === 'read' : tool.readOnlyHint)) {
    yield {
      rule: 'write-marked-read',
      pointer: tool.effect ? '/effect' : '/readOnlyHint',
      reason: `"${write}" suggests a change, but the tool is marked as a read, and reads run without approval.`,
      fix: 'Mark it as a write or, if it changes nothing, rename it.',
    };
  }
}

/** In `get_update_status` the verb is get, and in `merge_request_list` it is list. `find_and_delete` has two. */
function writingVerbIn(words: readonly string[]): string | undefined {
  const joined = words.find((word, i) => WRITING_VERBS.has(word) && /^(and|or|then)$/.test(words[i - 1] ?? ''));
  const first = words.find((word) => WRITING_VERBS.has(word) || READING_VERBS.has(word));
  const endsInRead = /^(get|list|read|search|status)$/.test(words.at(-1) ?? '') && !WRITING_VERBS.has(words[0] ?? '');
  return joined ?? (first && WRITING_VERBS.has(first) && !endsInRead ? first : undefined);
}
