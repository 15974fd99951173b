import { SchemaError } from '../schema/errors.ts';
import { equal, type JsonObject } from '../schema/json.ts';
import type { Schema } from '../schema/schema.ts';
import type { Codec } from './codec.ts';
import { asInVersion1, type Dialect } from './dialect.ts';
import type { WireSchema } from './entry.ts';
import { measure, type Size } from './measure.ts';
import { type Settings, type SharedSchema, Walker } from './walker.ts';
import { type Rewrite, WIRE_VERSION, type WireVersion } from './wire.ts';

const MAX_WALKS = 40;
/** How many shapes a schema may gain when its definitions are written once for each depth. */
const MAX_GROWTH = 5000;

/** An optional property. As a nullable one it would free `uses` optionals, and spend `uses * cost` unions. */
export interface Optional {
  uses: number;
  cost: number;
}

export interface Rewritten {
  schema: WireSchema;
  codec?: Codec;
  /** A shape that is written out several times has its notes as often. */
  notes: Rewrite[];
  size: Size;
  /** Only where the dialect counts them. */
  optionals: Optional[];
}

export interface RewriteOptions {
  /** Picks, by index, `optionals` that are to go out as nullable. */
  nullable?: number[];
  version?: WireVersion;
}

/** A schema of arguments in one dialect. */
export function rewrite(
  source: Schema,
  given: Dialect,
  { nullable = [], version = WIRE_VERSION }: RewriteOptions = {},
): Rewritten {
  const dialect = version === 1 ? asInVersion1(given) : given;
  let settings: Settings = { dialect, version, nullable, maxDepth: dialect.maxDepth, perDepth: false };
  let earlierSchema: JsonObject | undefined;
  let maxWritten = Infinity;
  const startOver = (maxDepth: number) => {
    settings = { dialect, version, nullable, maxDepth: Math.floor(maxDepth), perDepth: true };
    earlierSchema = undefined;
  };
  for (let walks = 0; walks < MAX_WALKS; walks++) {
    const walker = new Walker(settings);
    const { schema: root, codec } = walker.root(source.shape);
    if (walks === 0) maxWritten = 2 * walker.written + MAX_GROWTH;
    if (walker.written > maxWritten) {
      startOver(settings.maxDepth / 2);
      continue;
    }
    const definitions = [...walker.shared.values()].slice(1);
    const $defs = definitions.map(({ ref, wire }) => [ref.slice('#/$defs/'.length), wire?.schema]);
    const schema = $defs.length ? { ...root, $defs: Object.fromEntries($defs) } : root;

    // What a recursive walk assumed of its unfinished definitions is right once two walks agree.
    if (walker.recursive && codec && !equal(schema, earlierSchema)) {
      settings = { ...settings, earlier: walker };
      earlierSchema = schema;
      continue;
    }
    const size = measure(root, walker.lookup);
    const cutWhereShared = !settings.perDepth && definitions.some(({ cut }) => cut);
    if (size.depth > dialect.maxDepth || cutWhereShared) {
      // Tags and lists of pairs add levels of their own.
      const shallower = walks < MAX_WALKS / 2 ? settings.maxDepth - 1 : settings.maxDepth / 2;
      startOver(settings.perDepth ? shallower : settings.maxDepth);
      continue;
    }
    const unchanged = !codec && equal(schema, source.json);
    const notes = unchanged ? [] : walker.notes;
    return {
      schema: (unchanged ? source.json : schema) as WireSchema,
      codec,
      notes,
      size,
      optionals: optionalsOf(walker),
    };
  }
  throw new SchemaError('', "The recursion of this schema can't be written in the API's terms. Simplify it.");
}

function optionalsOf({ optionals, top, recursive }: Walker): Optional[] {
  if (optionals.length === 0) return [];
  const counts = new Map<SharedSchema, number>([[top, 1]]);
  const usesOf = (shared: SharedSchema): number => {
    if (!counts.has(shared))
      counts.set(shared, recursive ? 1 : shared.users.reduce((sum, user) => sum + usesOf(user), 0));
    return counts.get(shared) as number;
  };
  return optionals.map(({ within, cost }) => ({ uses: usesOf(within), cost }));
}
