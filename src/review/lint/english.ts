// Word lists for the checks of names and descriptions.
import { wordsOf } from '../../schema/nearest.ts';
import { isFunctionWord, type Term } from '../../toolbox/search/words.ts';

const setOf = (words: string): ReadonlySet<string> => new Set(words.split(/\s+/));

/** Verbs that say nothing of what is done. */
export const VAGUE_VERBS = setOf('do handle process manage perform run execute exec call invoke use make deal work');

/** Nouns that say nothing of what is meant. */
export const VAGUE_NOUNS = setOf(`thing stuff something anything everything it this tool utility util helper misc
  miscellaneous general generic various handler processor manager function func fn action operation op request input
  output data info information detail item result main foo bar baz my`);

/** Verbs that mean "get". */
export const FETCHING_VERBS = setOf('get fetch retrieve read load obtain show view display lookup describe return');

export const READING_VERBS = new Set([
  ...FETCHING_VERBS,
  ...setOf(`list search find query look count check calculate compute convert translate estimate predict extract
    summarize summarise compare analyze analyse validate verify inspect identify detect resolve enumerate browse give
    provide report tell explain suggest recommend rank measure preview parse decode encode format classify scrape crawl
    locate discover determine diagnose evaluate filter echo print generate transcribe geocode download explore gather`),
]);

/** Verbs that change something, and that a name seldom starts with as a noun. */
export const WRITING_VERBS = setOf(`create add insert update edit modify set put write save delete remove destroy drop
  erase purge clear reset send submit publish unpublish upload pay refund charge transfer cancel approve reject revoke
  grant assign unassign invite rename move archive restore enable disable activate deactivate install uninstall deploy
  restart kill terminate merge push append replace freeze unfreeze suspend ban subscribe unsubscribe overwrite upsert`);

const OTHER_VERBS = setOf(`accept aggregate annotate answer apply ask assess associate attach authenticate authorize
  backup begin bind block book build buy capture change choose clean click clone close collect combine comment commit
  compile complete compose compress configure confirm connect continue copy crop debug decline decrypt define deny
  detach diff disconnect dismiss dispatch divide drag draw duplicate email encrypt end enqueue enrich enter escalate
  export fill finish fix flag follow forget fork forward go hide hold hover import ingest init initialize initiate investigate
  issue join label launch leave like link lint lock log login logout mark match monitor multiply mute navigate notify
  open optimize order patch pause pick pin ping place plan play poll post prepare press pull put react rebase recall
  record redo refresh regenerate register release reload remember render reopen reorder reply reprocess request rerun
  research reserve resize respond resume retry reverse revert review rollback rotate scale scan schedule screenshot score scroll
  select sell share sign simulate skip sleep sort speak split star start stop store subtract swipe switch sync tag take
  tap test think toggle track train transform transition trigger troubleshoot type unarchive undo unlink unlock unpause unpin unstar
  upgrade visit visualize vote wait watch withdraw is has can solve sum plot purchase rent integrate`);

const VERBS = new Set([...VAGUE_VERBS, ...READING_VERBS, ...WRITING_VERBS, ...OTHER_VERBS]);

export const isVerb = (word: string) => VERBS.has(word);

/** Whether the word is in the set, with or without the s of a plural or a third person. */
export function isAmongWords(words: ReadonlySet<string>, word: string): boolean {
  if (words.has(word)) return true;
  return (
    word.endsWith('s') && [word.slice(0, -1), word.slice(0, -2), `${word.slice(0, -3)}y`].some((w) => words.has(w))
  );
}

/** Articles and the like that other languages don't share. */
const ENGLISH_ONLY_WORDS = setOf('_the _of _and _for _with _from _this _that _when _by _your _its');

export function isEnglish(text: string, terms: readonly Term[]): boolean {
  const letters = text.match(/\p{L}/gu)?.length ?? 0;
  if ((text.match(/[a-z]/gi)?.length ?? 0) < 0.98 * letters) return false;
  const opening = wordsOf(text.slice(0, 60)).slice(0, 3);
  const opensInEnglish = (word: string, i: number) => isAmongWords(i ? VAGUE_NOUNS : VERBS, word);
  return opening.some(opensInEnglish) || terms.some((term) => isFunctionWord(term) && ENGLISH_ONLY_WORDS.has(term));
}

/** Whether the text says on what occasion to use the tool. */
export function saysWhen(text: string): boolean {
  return /\b(use (this|it|only|when|for|to|after|before|if)|call (this|it|when|after|before)|useful|when(ever)?|if (you|the user|a user)|(be|is) (used|called)|(best|ideal|good|great|perfect|suitable) for|use cases?)\b/i.test(
    text,
  );
}
