// A call's arguments: as they are checked and shown, and as the rules and the handler get them.
import { checkArguments, NOT_VALID } from '../../dialect/arguments.ts';
import { formatPath, type Json, type JsonObject } from '../../schema/json.ts';
import { MAX_PROBLEMS } from '../../schema/problem.ts';
import type { Awaitable } from '../../store/store.ts';
import { callSchemaOf } from '../../tool/schemas.ts';
import type { Parsed, Tool } from '../../tool/tool.ts';
import type { RuleInput } from '../policy/types.ts';
import { toJson } from '../results/to-json.ts';
import { hideInArguments } from '../secrets/arguments.ts';
import { withValueAt } from '../secrets/fields.ts';
import { within } from '../time.ts';
import { type Call, MAX_LISTED, type Prepared, type ValidCall } from './call.ts';
import { type Fault, invalid } from './endings.ts';
import type { FoundTool } from './look-up.ts';

/** What stands for the value of a stray key, which may be a secret under a misspelt name. */
const NOT_KEPT = '[not kept]';

export function readArguments({ tool, raw, codec, repairs = [] }: FoundTool, known: readonly Json[]) {
  const checked = checkArguments(callSchemaOf(tool), raw, codec);
  const hidden = checked.args && hideInArguments(tool, checked.args, known);
  const { secrets, hasSecrets, obscured = [] } = hidden ?? {};
  const made = checked.ok ? [...repairs, ...checked.repairs].slice(0, MAX_LISTED) : [];
  const shown = made.map(({ path, kind }) => ({ path: secrets?.hideInText(path) ?? path, kind }));
  // A check that gave up early, with too many wrong fields or with none, may have missed a stray key, so nothing is shown.
  const gaveUp = !checked.ok && (checked.fields.length === 0 || checked.fields.length >= MAX_PROBLEMS);
  const strays = checked.ok ? [] : checked.strays;
  const shownArgs = hidden && !gaveUp ? withValueAt(hidden.shownArgs, strays, NOT_KEPT) : undefined;
  return { checked, secrets, hasSecrets, obscured, shownArgs, repairs: shown.length > 0 ? shown : undefined };
}

export function refuseIfInvalid(given: Call, { checked, obscured }: ReturnType<typeof readArguments>): Prepared {
  const call = given as ValidCall;
  if (!checked.ok) return { ...call, refusal: invalid(call, checked) };
  if (obscured.length === 0 || !call.gate.registry.mayPause(call.tool)) return call;
  // If these fields were masked, the approver and the record would not show what runs. If not, a secret would leak.
  const error = `This call was not run, because a secret is repeated, or is inside other text, in: ${obscured.slice(0, MAX_LISTED).join(', ')}. Give each secret only in a field of its own, and call again.`;
  return { ...call, refusal: invalid(call, { fields: obscured, error, recordedError: error }) };
}

export type ParsedArguments = { ok: true; args: RuleInput['args'] } | ({ ok: false } & Fault);

/** Gives a copy, since the user's code may change it, after a Standard Schema's own parse. */
export function parseArguments(tool: Tool, args: JsonObject, timeoutMs: number): Awaitable<ParsedArguments> {
  const copy = toJson(args) as JsonObject;
  if (!tool.parse) return { ok: true, args: copy };
  return Promise.resolve(within(tool.parse(copy), timeoutMs, "The schema's own parse")).then(asArguments);
}

function asArguments(parsed: Parsed): ParsedArguments {
  if (parsed.ok) return { ok: true, args: parsed.value as RuleInput['args'] };
  const issues = parsed.issues.map(({ path, message }) => ({ field: formatPath(path), message }));
  const listed = issues.slice(0, MAX_LISTED);
  const list = (instead?: string) =>
    [NOT_VALID, ...listed.map(({ field, message }) => `- ${field || 'arguments'}: ${instead ?? message}`)].join('\n');
  const fields = [...new Set(issues.map(({ field }) => field))];
  // A message may quote a secret in a form that a transform gave it.
  return { ok: false, fields, error: list(), recordedError: list('refused by the schema') };
}
