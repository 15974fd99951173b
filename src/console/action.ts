import type { Approver } from '../gate/policy/types.ts';
import type { FromSchema } from '../schema/infer.ts';
import type { JsonObject } from '../schema/json.ts';
import { readSchema, type Schema } from '../schema/schema.ts';
import type { Caller, Context } from '../tool/tool.ts';
import type { Toolbox } from '../toolbox/types.ts';
import type { VisibleCalls } from './visible-calls.ts';

export const PERMISSIONS = ['approve', 'settle', 'try', 'disable'] as const;

/**
 * What a visitor may do beyond reading.
 *
 * `approve` covers editing and rejecting too. `settle` is for interrupted writes, `try` for making calls, and `disable`
 * for switching tools off and on.
 */
export type Permission = (typeof PERMISSIONS)[number];

/** Someone who has signed in. */
export interface Visitor {
  /**
   * Who decides. A `tenant` confines them to it.
   *
   * Its `id` goes on the record with each decision, and the whole object is the `by` that a rule's `approver` is asked
   * about.
   */
  user: Approver;
  /**
   * Grants permissions (default none).
   *
   * With none, the visitor can only read.
   */
  may?: readonly Permission[];
  /**
   * Makes their trial calls (default `user`).
   *
   * It is always in the tenant of `user`. If it is not `user`, the visitor can approve the calls that they try.
   */
  caller?: Caller;
  /**
   * Goes to rules and handlers.
   *
   * Rules get it on a decision, and both get it on a try.
   */
  context?: Context;
}

/** What an action has to work with. It reads calls through `calls` alone, which keeps to the visitor's tenant. */
export interface Visit extends Required<Visitor> {
  toolbox: Toolbox;
  calls: VisibleCalls;
}

/** One thing that the app can ask of the server. */
export interface Action<Input = never, Output = unknown> {
  schema: Schema;
  needs?: Permission;
  run(input: Input, visit: Visit): Promise<Output>;
}

/** A request is checked against its schema just as a model's call is. */
export function action<const Properties extends JsonObject, const Required extends string[], Output>(
  { needs, ...input }: { properties: Properties; required: Required; needs?: Permission },
  run: (input: FromSchema<{ properties: Properties; required: Required }>, visit: Visit) => Promise<Output>,
): Action<Parameters<typeof run>[0], Output> {
  return { schema: readSchema({ type: 'object', ...input }), needs, run };
}

export const TEXT = { type: 'string' } as const;
/** The pattern keeps out a leap second, which `Date` can't read. */
export const TIME = { type: 'string', format: 'date-time', pattern: 'T..:..:[0-5]' } as const;
export const COUNT = { type: 'integer', minimum: 0 } as const;
export const NO_INPUT = { properties: {}, required: [] as [] };
