import type { JsonObject } from '../../schema/json.ts';
import type { ToolDefinition } from '../../tool/tool.ts';

export interface ExpectedCall {
  tool: string;
  /** The arguments that matter. A value may be a matcher, such as `{ $contains: 'tejo' }`. */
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

/** What an expected tool and its arguments are called in a set of definitions that doesn't have the tool's name. */
export type Aliases = Record<string, { tool: string; args?: Record<string, string> }>;

export interface EvalSuite {
  cases: EvalCase[];
  aliases?: Aliases;
}
