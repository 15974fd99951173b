import { wireTools } from '../api/wire-tools.ts';
import type { Api, Entry } from '../dialect/entry.ts';
import { estimateTokens } from '../review/tokens.ts';
import { type Json, pointerSteps } from '../schema/json.ts';
import type { Tool } from '../tool/tool.ts';
import type { Note } from '../toolbox/compile-tools.ts';
import type { Sent } from './catalog.ts';
import { type Line, listingOf, type Side } from './listing.ts';

/** What the author wrote, beside what one API is sent. */
export interface Comparison {
  api: Api;
  written: (Line & { /** Numbers of the notes, from 1. */ marks?: number[] })[];
  /** Empty if the tool is set aside for this API. */
  sent: Line[];
  strict: boolean;
  tooMany?: Sent['tooMany'];
  /** Each explanation once, with all the places that it concerns. */
  notes: { message: string; places: string[] }[];
}

export function compare(tool: Tool, { api, entry, notes, tooMany }: Sent): Comparison {
  const { name, description, inputSchema, examples } = tool;
  const document = { name, description, inputSchema, ...(examples && { examples }) };
  const written: Side = { name, description, document, schema: inputSchema };
  const sent = entry && sideOf(api, entry);
  const lines: Comparison['written'] = listingOf(written, sent ?? written);
  const indexOf = new Map(lines.map(({ pointer }, i) => [pointer, i]));
  // A short list has one line for all its items.
  const lineOf = ({ pointer }: Note) => indexOf.get(pointer) ?? indexOf.get(pointer.replace(/\/[^/]*$/, '')) ?? -1;

  const explained = new Map<string, { number: number; places: Set<string> }>();
  for (const note of notes.toSorted((a, b) => lineOf(a) - lineOf(b))) {
    const explanation = explained.get(note.message) ?? { number: explained.size + 1, places: new Set() };
    explained.set(note.message, explanation);
    if (note.pointer) explanation.places.add(placeOf(note.pointer));
    const line = lines[lineOf(note)];
    if (line) line.marks = [...new Set(line.marks).add(explanation.number)];
  }
  return {
    api,
    written: lines,
    sent: sent ? listingOf(sent, written) : [],
    strict: !tooMany && (entry?.strict ?? false),
    tooMany,
    notes: [...explained].map(([message, { places }]) => ({ message, places: [...places] })),
  };
}

export function tokensOf({ api, entry, tooMany }: Sent): number | undefined {
  return entry && !tooMany ? estimateTokens(sideOf(api, entry).document) : undefined;
}

function sideOf(api: Api, entry: Entry): Side {
  const [document] = wireTools(api, [entry]);
  return { name: entry.wireName, description: entry.description, document: document as Json, schema: entry.schema };
}

/** `/properties/stops/items/properties/town` is `stops.items.town`. */
function placeOf(pointer: string): string {
  return pointerSteps(pointer.replace(/\/properties(\/[^/]*)/g, '$1')).join('.');
}
