import { checkArguments, NOT_VALID } from '../../dialect/arguments.ts';
import { formatPath, type JsonObject } from '../../schema/json.ts';
import type { Awaitable } from '../../store/store.ts';
import { callSchemaOf } from '../../tool/schemas.ts';
import type { Parsed, Tool } from '../../tool/tool.ts';
import { wholeTool } from '../policy/injection.ts';
import type { RuleInput } from '../policy/types.ts';
import { toJson } from '../results/to-json.ts';
import { within } from '../time.ts';
import { MAX_LISTED } from './call.ts';
import type { Fault } from './endings.ts';

export type ParsedArguments = { ok: true; args: RuleInput['args'] } | ({ ok: false } & Fault);

/**
 * The arguments as the rules and the handler get them: a copy, since the user's code may change it, after a
 * Standard Schema's own parse.
 */
export function parseArguments(tool: Tool, args: JsonObject, timeoutMs: number): Awaitable<ParsedArguments> {
  const copy = toJson(args) as JsonObject;
  if (!tool.parse) return { ok: true, args: copy };
  return Promise.resolve(within(tool.parse(copy), timeoutMs, "The schema's own parse")).then(asArguments);
}

function asArguments(parsed: Parsed): ParsedArguments {
  if (parsed.ok) return { ok: true, args: parsed.value as RuleInput['args'] };
  const issues = parsed.issues.map(({ path, message }) => ({ field: formatPath(path), message }));
  const list = (say: (message: string) => string) =>
    [
      NOT_VALID,
      ...issues.slice(0, MAX_LISTED).map(({ field, message }) => `- ${field || 'arguments'}: ${say(message)}`),
    ].join('\n');
  const fields = [...new Set(issues.map(({ field }) => field))];
  // A message may quote a secret in a form that a transform gave it.
  return { ok: false, fields, error: list((message) => message), recordedError: list(() => 'refused by the schema') };
}

/** The same for an approver's version. It is validated here, where its secrets are back in it. */
export async function parseEdited(tool: Tool, edited: JsonObject, timeoutMs: number): Promise<ParsedArguments> {
  const checked = checkArguments(callSchemaOf(wholeTool(tool)), edited);
  return checked.ok ? parseArguments(tool, checked.args, timeoutMs) : checked;
}
