/**
 * Where one target of a call came from.
 *
 * A link or an address in the call's other text has an origin too. `from` is one of these:
 *
 * - `edit`: it is new in an approver's edit of this call. Traced.
 * - `injection`: the gate filled it in. Traced.
 * - `user`: it is a whole token, of three characters or more, of what the user wrote. Traced.
 * - `trusted_text`: it is such a token of `trustedText`. Traced, unless the label has `userOnly`.
 * - `field`: it is in a field that vouches for its kind, of a result that the model had been given. The same.
 * - `approval`: it is in an approved call of this tool that has started in this conversation. The same.
 * - `text`: it is anywhere else in a result. Not traced.
 * - `nowhere`: it is in none of these. Not traced.
 */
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
