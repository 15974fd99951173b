import type { Json } from '../schema/json.ts';

/** Far above any real schema, and far below what overflows the stack of a recursive reader. */
export const MAX_DEPTH = 256;
export const TOO_DEEP = `Values are nested more than ${MAX_DEPTH} levels deep.`;

/** Where a value starts in its text (for a member of an object, where its key does), and likewise its members. */
export interface PositionTree {
  offset: number;
  members(): Map<string, PositionTree>;
}

/** A parsed text. Positions are worked out only when one is asked for. */
export interface ParsedText {
  value: Json;
  positions(): PositionTree;
}

/** Ends the parse with a problem at an offset of the text. */
export type ThrowAt = (problem: string, offset: number) => never;

export function positionTree(offset: number, listMembers: () => [string, PositionTree][]): PositionTree {
  let members: Map<string, PositionTree> | undefined;
  return { offset, members: () => (members ??= new Map(listMembers())) };
}
