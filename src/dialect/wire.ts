import type { JsonObject } from '../schema/json.ts';
import type { Shape, ShapeInfo } from '../schema/shape.ts';
import type { Codec } from './codec.ts';
import type { Dialect } from './dialect.ts';
import type { Lookup } from './wire-match.ts';

/** The forms and hints that schemas are rewritten into. A saved conversation keeps the version that it began with. */
export type WireVersion = 1 | 2;
export const WIRE_VERSION = 2;

/** A shape in one dialect. */
export interface Wire {
  schema: JsonObject;
  codec?: Codec;
}

export type RewriteCode =
  | 'closed'
  | 'optional-as-null'
  | 'null-spelled'
  | 'map-as-pairs'
  | 'tuple-as-object'
  | 'one-of'
  | 'merged'
  | 'inlined'
  | 'wrapped'
  | 'tagged'
  | 'described'
  | 'renamed'
  | 'json-text'
  | 'left-open';

export interface Rewrite {
  pointer: string;
  code: RewriteCode;
  message: string;
}

/** What the rewriting of each kind of shape needs of the walk that it is part of. */
export interface Walk {
  readonly dialect: Dialect;
  readonly version: WireVersion;
  readonly lookup: Lookup;
  /** `depth` counts the objects and arrays around the shape on the wire. */
  rewrite(shape: Shape, depth: number): Wire;
  note(at: Pick<ShapeInfo, 'pointer'>, code: RewriteCode, message: string): void;
  /** Whether the optional property that comes next goes out as nullable. `cost` tells how many unions that adds. */
  chooseNullable(cost: () => number): boolean;
}
