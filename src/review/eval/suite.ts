import type { JsonObject } from '../../schema/json.ts';
import type { ToolDefinition } from '../../tool/tool.ts';

export interface ExpectedCall {
  tool: string;
  /**
   * Gives the arguments that matter. A value may be a matcher:
   *
   * - `{ $oneOf: [a, b] }` passes any of these values or matchers.
   * - `{ $contains: 'tejo' }` passes text that contains this, in any case.
   * - `{ $like: 'New York' }` passes the same text, but for case, spaces and the signs `,._-^`, slash and star.
   * - `{ $absent: true }` passes if the value is left out. With `false`, any value passes.
   * - `$only: true`, beside the keys of an object, allows no other key.
   */
  args?: JsonObject;
}

export interface EvalCase {
  /** Names it in the report, in place of its prompt. */
  name?: string;
  prompt: string;
  system?: string;
  /** In any order. Empty if the model should call nothing. */
  calls: ExpectedCall[];
  /** Offered in place of the common tools. */
  tools?: readonly ToolDefinition[];
}

/**
 * Other names for expected tools and arguments.
 *
 * They are used for a set of definitions that doesn't have the tool's name.
 */
export type Aliases = Record<string, { tool: string; args?: Record<string, string> }>;

export interface EvalSuite {
  /** Lists the prompts, each with the calls that it should lead to. */
  cases: EvalCase[];
  /** Translates the expected calls for a set of definitions with other names. */
  aliases?: Aliases;
}
