import type { Json } from '../../schema/json.ts';
import { parseJson } from '../../schema/parse-json.ts';
import type { Store } from '../../store/store.ts';
import type { GateState } from '../state.ts';
import { type Entry, type Head, openNewest, type Step } from './log.ts';

/** How much of the conversations of one store a process remembers. */
const MAX_CHARACTERS = 32_000_000;
const MAX_TRANSCRIPTS = 10_000;

/** A conversation's log, as far as this process has read it. It only grows, and a step in it is never changed. */
export class Transcript {
  /** The latest that is known of each step, oldest first. */
  readonly steps: Step[] = [];
  /** A step as it was after each entry. Who keeps a place in this list needs to look only at what is new. */
  readonly changes: Step[] = [];
  readonly epoch: string;
  entries = 0;
  writeEntries = 0;
  characters = 0;
  /** Whether an entry had expired by the time that it was needed. */
  hasExpired = false;
  /** Whether a full memory store had let one go. */
  hasLoss = false;
  readonly #places = new Map<string, number>();
  readonly #placesByMark = new Map<string | undefined, number[]>();

  constructor(epoch: string) {
    this.epoch = epoch;
  }

  /** Reads the entries that are new. Several calls may do so at once. */
  async catchUp(gate: GateState, head: Head): Promise<void> {
    const found = await openNewest(gate, head, head.entries - this.entries);
    const count = head.entries - this.entries;
    if (count <= 0) return;
    this.hasExpired ||= found.length < count;
    for (const { text, stored } of found.slice(-count)) {
      this.characters += text.length;
      if (stored.entry?.unrun) this.changes.push(freeze(stored.entry) as Step);
      else if (stored.entry) this.#add(freeze(stored.entry));
      else this.hasLoss = true;
    }
    this.entries = head.entries;
    this.writeEntries = head.writeEntries;
  }

  /** This step, and the later ones that a model wrote the same. */
  equalsFrom({ mark, number }: Step): Step[] {
    const places = this.#placesByMark.get(mark) ?? [];
    return places.filter((place) => place + 1 >= number).map((place) => this.steps[place] as Step);
  }

  #add(entry: Entry): void {
    const place = this.#places.get(entry.id) ?? this.steps.length;
    // The end of a call whose start has expired or was erased.
    if (place === this.steps.length && entry.tool === undefined) return;
    const known = { ...this.steps[place], ...entry } as Step;
    const call = Object.freeze({ tool: known.tool, args: known.args, result: valueIn(known.result ?? null) });
    const step = Object.assign(known, { number: place + 1, call });
    if (place === this.steps.length && step.mark) {
      this.#placesByMark.get(step.mark)?.push(place) ?? this.#placesByMark.set(step.mark, [place]);
    }
    this.#places.set(entry.id, place);
    this.steps[place] = step;
    this.changes.push(step);
  }
}

/** Many tools, and every MCP server with no structured content, give an object or a list as JSON text. */
function valueIn(result: Json): Json {
  const reading = typeof result === 'string' && /^\s*[[{]/.test(result) ? parseJson(result) : undefined;
  return reading?.ok ? freeze(reading.value) : result;
}

/** Every rule of every later call is given the same values. */
function freeze<T>(value: T): T {
  if (typeof value === 'object' && value !== null) Object.values(Object.freeze(value)).forEach(freeze);
  return value;
}

/** The transcripts of one store, the least recently used first, with the size that each had when it was last used. */
interface Cache {
  transcripts: Map<string, { transcript: Transcript; characters: number }>;
  characters: number;
}

const caches = new WeakMap<Store, Cache>();

/** The transcript of the log with this head, up to that head at least. */
export async function transcriptOf(gate: GateState, head: Head): Promise<Transcript> {
  const store = gate.store();
  const known = caches.get(store)?.transcripts.get(head.id)?.transcript;
  const transcript = known?.epoch === head.epoch ? known : new Transcript(head.epoch);
  if (transcript.entries < head.entries) await transcript.catchUp(gate, head);
  const cache = forget(store, head.id);
  for (const id of cache.transcripts.keys()) {
    if (cache.characters + transcript.characters <= MAX_CHARACTERS && cache.transcripts.size < MAX_TRANSCRIPTS) break;
    forget(store, id);
  }
  cache.transcripts.set(head.id, { transcript, characters: transcript.characters });
  cache.characters += transcript.characters;
  return transcript;
}

export function forget(store: Store, logId: string): Cache {
  const cache = caches.get(store) ?? { transcripts: new Map(), characters: 0 };
  caches.set(store, cache);
  cache.characters -= cache.transcripts.get(logId)?.characters ?? 0;
  cache.transcripts.delete(logId);
  return cache;
}
