import { refuseUnknownFields } from '../schema/unknown-fields.ts';
import type { Handler, Tool, ToolDefinition } from './tool.ts';

// Objects, so that a field that is added to a type and not here is a type error.
const DEFINITION: Record<keyof ToolDefinition, true> = {
  name: true,
  description: true,
  effect: true,
  inputSchema: true,
  outputSchema: true,
  strict: true,
  examples: true,
  secrets: true,
  stage: true,
  alwaysLoaded: true,
  httpOperation: true,
};
const HANDLER: Record<keyof Handler, true> = { run: true, present: true, summary: true, retries: true, timeout: true };
const TOOL: Record<keyof Tool, true> = { ...DEFINITION, ...HANDLER, parse: true };

export const DEFINITION_FIELDS = Object.keys(DEFINITION) as (keyof ToolDefinition)[];
export const HANDLER_FIELDS = Object.keys(HANDLER);

/** A tool may be spread from another, which has `parse`, or from a parsed definition, which may have `readOnlyHint`. */
export const TOOL_FIELDS = [...Object.keys(TOOL), 'readOnlyHint'];

/** How other libraries ask for approval on the tool itself: `needsApproval`, `require_confirmation` and the like. */
export const APPROVAL_FIELD = /^(needs?|requires?)_?(approval|confirmation)$/i;
export const USE_A_RULE = "Remove it. To ask for approval, give the toolbox a rule with action: 'ask'.";

/** What to do about a field that another library has. */
function adviceOn(field: string): string | undefined {
  if (APPROVAL_FIELD.test(field)) return USE_A_RULE;
  if (field === 'parameters' || field === 'schema') return 'Did you mean "inputSchema"?';
  return field === 'execute' || field === 'handler' ? 'Did you mean "run"?' : undefined;
}

/** Throws for a field that is not `known`. To ignore one could switch a safeguard off without a word. */
export function refuseUnknownToolFields(value: object, known: readonly string[], what: string): void {
  const field = Object.keys(value).find((key) => !known.includes(key));
  if (field === undefined) return;
  const advice = adviceOn(field);
  if (advice) throw new TypeError(`${what} has the unknown field "${field}". ${advice}`);
  refuseUnknownFields(value, known, what);
}

/** A finished tool was checked when it was made, and may have gained fields of its owner's since. This is not one. */
export function refuseApprovalField(tool: Tool): void {
  const field = Object.keys(tool).find((key) => APPROVAL_FIELD.test(key));
  if (field) throw new TypeError(`Tool ${JSON.stringify(tool.name)} has the unknown field "${field}". ${USE_A_RULE}`);
}
