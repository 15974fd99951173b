/** Where the value of one target, or one link or address in a call's other text, came from. */
export type Origin = {
  /** Its place in the arguments, such as `to[0]`. */
  path: string;
  value: string;
  /** The kind that the label gives it. Missing for a link or an address in other text. */
  kind?: string;
  /** A call with a value that is not traced asks. */
  traced: boolean;
} & Source;

export type Source =
  /** The user's messages, `trustedText`, an injection, an approver's edit of this call, or none of the places. */
  | { from: 'user' | 'trusted_text' | 'injection' | 'edit' | 'nowhere' }
  /** A field that vouches, an earlier call that a person approved, or any other part of a result. Steps count from 1. */
  | { from: 'field' | 'approval' | 'text'; tool: string; step: number };

/** What the checks found out about a call. */
export type Notes = { origins?: Origin[] };

export const NO_ORIGINS: readonly Origin[] = Object.freeze([]);
