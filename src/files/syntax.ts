import type { Json } from '../schema/json.ts';

/** Far above any real schema, and far below what overflows the stack of a recursive reader. */
export const MAX_DEPTH = 256;
export const TOO_DEEP = `Values are nested more than ${MAX_DEPTH} levels deep.`;

/** Where a value starts in its text (for a member of an object, where its key does), and likewise its members. */
export interface Outline {
  offset: number;
  members(): Map<string, Outline>;
}

/** A parsed text. The outline is worked out only if someone asks for a position. */
export interface ParsedText {
  value: Json;
  outline(): Outline;
}

/** Ends the parse with a problem at an offset of the text. */
export type Refuse = (problem: string, offset: number) => never;

export function outlineOf(offset: number, listMembers: () => [string, Outline][]): Outline {
  let members: Map<string, Outline> | undefined;
  return { offset, members: () => (members ??= new Map(listMembers())) };
}
