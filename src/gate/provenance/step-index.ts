import type { Json } from '../../schema/json.ts';
import type { Step } from '../history/log.ts';
import type { Transcript } from '../history/transcript.ts';
import { withoutInjected } from '../policy/injection.ts';
import type { Registry } from '../registry.ts';
import { MASKED } from '../results/mask.ts';
import { MASK } from '../secrets/fields.ts';
import { stepsOf, textsIn, valuesAt } from './paths.ts';
import { targetsOf } from './targets.ts';
import { keyOf, looseKeyOf, looseKeysIn } from './values.ts';

/** Steps by a value's key, and then by the kind that the value had there. Each list is in the order of the log. */
type ByValue = Map<string, Map<string | undefined, Step[]>>;

/** Two values that differ only in what is hidden would be taken for one. */
const isWhole = (value: string) => !value.includes(MASK) && !value.includes(MASKED);

/** The values in a conversation's calls and results. It reads each step once, so a look-up costs the same at any step. */
export class StepIndex {
  readonly #registry: Registry;
  readonly #transcript: Transcript;
  /** By loose key, the first call in whose arguments the model gave a value. */
  readonly #given = new Map<string, Step>();
  readonly #vouched: ByValue = new Map();
  readonly #approved: ByValue = new Map();
  /** By loose key, the steps whose results have a value anywhere. Only a call that asks needs it. */
  readonly #mentions = new Map<string, Step[]>();
  readonly #started = new Set<string>();
  #read = 0;
  #readForMentions = 0;

  constructor(registry: Registry, transcript: Transcript) {
    this.#registry = registry;
    this.#transcript = transcript;
  }

  /** The steps whose results vouch for a value as this kind; with no kind, as any. */
  vouching(key: string, kind: string | undefined): Step[][] {
    this.#catchUp();
    const turnId = this.#given.get(looseKeyOf(key))?.turnId;
    // A call in the same turn as the first of them was written before the model could have read the value there.
    return listsOf(this.#vouched, key, kind).filter(([first]) => turnId === undefined || first?.turnId !== turnId);
  }

  /** The approved steps that had a value as a target of this kind; with no kind, anywhere. */
  approving(key: string, kind: string | undefined): Step[][] {
    this.#catchUp();
    return listsOf(this.#approved, key, kind);
  }

  mentioning(value: string): readonly Step[] {
    const { changes } = this.#transcript;
    for (const step of changes.slice(this.#readForMentions)) {
      if (step.status === undefined) continue;
      const told = [step.call.result as Json, step.text ?? null];
      for (const key of looseKeysOf(told)) listAt(this.#mentions, key).push(step);
    }
    this.#readForMentions = changes.length;
    return this.#mentions.get(looseKeyOf(value)) ?? [];
  }

  #catchUp(): void {
    const { changes } = this.#transcript;
    for (const step of changes.slice(this.#read)) {
      if (!this.#started.has(step.id)) this.#addArguments(step);
      if (step.status === 'ok') this.#addResult(step);
    }
    this.#read = changes.length;
  }

  #addArguments(step: Step): void {
    this.#started.add(step.id);
    const tool = this.#registry.get(step.tool);
    for (const key of looseKeysOf(tool ? withoutInjected(tool, step.args) : step.args)) {
      if (!this.#given.has(key)) this.#given.set(key, step);
    }
    const label = step.approved && this.#registry.policy.labels.get(step.tool);
    for (const { value, kind } of label ? targetsOf(label, step.args) : []) {
      if (isWhole(value)) add(this.#approved, keyOf(value), kind, step);
    }
  }

  #addResult(step: Step): void {
    for (const [path, kind] of Object.entries(this.#registry.policy.labels.get(step.tool)?.vouches ?? {})) {
      for (const [, value] of valuesAt(step.call.result as Json, stepsOf(path))) {
        if ((typeof value !== 'string' && typeof value !== 'number') || !isWhole(String(value))) continue;
        const key = keyOf(String(value));
        // If the model gave the value before any result vouched for it, this result may only be handing it back.
        if (this.#vouched.get(key)?.has(kind) || !this.#given.has(looseKeyOf(key))) add(this.#vouched, key, kind, step);
      }
    }
  }
}

function looseKeysOf(value: Json): Set<string> {
  const keys = new Set<string>();
  for (const text of new Set(textsIn(value))) for (const key of looseKeysIn(text)) keys.add(key);
  return keys;
}

function listAt<Key>(lists: Map<Key, Step[]>, key: Key): Step[] {
  if (!lists.has(key)) lists.set(key, []);
  return lists.get(key) as Step[];
}

function add(index: ByValue, key: string, kind: string | undefined, step: Step): void {
  const kinds = index.get(key) ?? new Map();
  index.set(key, kinds);
  listAt(kinds, kind).push(step);
}

function listsOf(index: ByValue, key: string, kind: string | undefined): Step[][] {
  return [...(index.get(key) ?? [])].flatMap(([each, steps]) => (kind === undefined || each === kind ? [steps] : []));
}
