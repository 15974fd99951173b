import type { Json } from '../schema/json.ts';

/** Far above any real schema, and far below what overflows the stack of a recursive reader. */
export const MAX_DEPTH = 256;
export const TOO_DEEP = `Values are nested more than ${MAX_DEPTH} levels deep.`;

/** A value in a text. */
export interface Place {
  /** Where it starts. For a member of an object, where its key does. */
  offset: number;
  /** Where the parser's own reading of the value starts. */
  cursor: number;
}

/** Finds places one level at a time. A tree of them all would take several times the memory of the value. */
export interface Locator {
  root: Place;
  membersOf(place: Place): Map<string, Place>;
}

/** A parsed text. Places are worked out only when one is asked for. */
export interface ParsedText {
  value: Json;
  locator(): Locator;
}

/** Ends the parse with a problem at an offset of the text. */
export type ThrowAt = (problem: string, offset: number) => never;
