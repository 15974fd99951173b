import { checkArguments } from '../../dialect/arguments.ts';
import type { Json } from '../../schema/json.ts';
import { copyJson } from '../../schema/parse-json.ts';
import { MAX_PROBLEMS } from '../../schema/problem.ts';
import { clip } from '../../schema/rule-text.ts';
import type { Awaitable } from '../../store/store.ts';
import { callSchemaOf } from '../../tool/schemas.ts';
import type { Tool } from '../../tool/tool.ts';
import { ANONYMOUS, checkIdentity } from '../caller.ts';
import { unwrap } from '../deferral.ts';
import { injectedInto, wholeTool } from '../policy/injection.ts';
import { checkTexts } from '../provenance/written-values.ts';
import type { Registry } from '../registry.ts';
import { hideInArguments } from '../secrets/arguments.ts';
import { withValueAt } from '../secrets/fields.ts';
import { readPerson, Secrets } from '../secrets/secrets.ts';
import type { GateState } from '../state.ts';
import type { GateOptions, ToolCall } from '../types.ts';
import { type Call, type Ending, MAX_LISTED, MAX_NAME, type ValidCall } from './call.ts';
import { denied, type Fault, invalid } from './endings.ts';
import { denialIfInjected, inject } from './inject.ts';
import { type FoundTool, lookUp, notFound } from './look-up.ts';

/** What stands for the value of a stray key, which may be a secret under a misspelt name. */
const NOT_KEPT = '[not kept]';

export type Prepared = { call: ValidCall; refusal?: undefined } | { call: Call; refusal: Ending };

/** Looks up the tool, then parses, decodes, validates and injects. It touches neither the store nor a handler. */
export function prepare(gate: GateState, request: ToolCall, options: GateOptions): Awaitable<Prepared> {
  const prepared = readCall(gate, request, options);
  return prepared.refusal || !injectedInto(prepared.call.tool) ? prepared : withInjected(gate, prepared.call);
}

function readCall({ registry, masker }: GateState, request: ToolCall, options: GateOptions): Prepared {
  const { caller = ANONYMOUS, key } = options;
  if (typeof request?.name !== 'string') throw new TypeError('A call is an object with a `name`, and `arguments`.');
  checkIdentity(caller, 'caller');
  checkTexts(options);
  if (key !== undefined && (typeof key !== 'string' || key === '')) {
    throw new TypeError('`key` must be a string that is not empty.');
  }
  const { stored: storedCaller, secrets: callerSecrets } = readPerson(caller);
  const received = unwrap(registry.deferral, { call: request, compiledList: options.compiledList });
  const found = lookUp(registry, received);
  const { name: askedFor, arguments: raw } = received.call;
  const name =
    found?.tool.name ??
    received.compiledList?.find(askedFor)?.definition.name ??
    clip(masker.apply(askedFor), MAX_NAME);
  // A model is not shown a tool that a rule hides, but may call it all the same.
  const hiding = found ? undefined : registry.hidingRule(name, caller);
  const tool = found?.tool ?? (hiding && registry.get(name));
  const read = tool && readArguments(found ?? { tool, raw }, callerSecrets);
  const conversationId = options.conversationId ?? options.connectionId;

  const call = {
    request,
    options,
    caller,
    storedCaller,
    key: key ?? crypto.randomUUID(),
    callId: request.id === undefined ? undefined : clip(String(request.id), MAX_NAME),
    conversationId: conversationId === undefined ? undefined : String(conversationId),
    name,
    tool,
    secrets: read?.secrets ?? new Secrets().with(callerSecrets),
    masker,
    args: read?.checked.args,
    shownArgs: read?.shownArgs,
    hasSecrets: read?.hasSecrets,
    argsLength: read?.shownArgs ? undefined : lengthOf(raw),
    repairs: read?.repairs,
  };
  if (!found || !read) {
    const basis = hiding && tool && ({ ruling: { action: 'deny', rule: hiding } } as const);
    return { call, refusal: { reply: notFound(registry, received, caller), basis } };
  }
  return unlessInvalid(registry, call as Call & { tool: Tool }, read);
}

async function withInjected(gate: GateState, call: ValidCall): Promise<Prepared> {
  const { tool, caller } = call;
  const injection = await inject(gate, call);
  if ('fields' in injection) return { call, refusal: invalid(gate.registry, tool, caller, injection) };
  if ('action' in injection) return { call, refusal: denied(injection) };
  const read = readArguments({ tool: wholeTool(tool), raw: injection.args }, readPerson(caller).secrets);
  const { checked, secrets = call.secrets, shownArgs, hasSecrets } = read;
  const whole = { ...call, args: checked.args, shownArgs, secrets, hasSecrets };
  const denial = !checked.ok && denialIfInjected(tool, checked);
  return denial ? { call: whole, refusal: denied(denial) } : unlessInvalid(gate.registry, whole, read);
}

function unlessInvalid(
  registry: Registry,
  call: Call & { tool: Tool },
  read: ReturnType<typeof readArguments>,
): Prepared {
  const { checked, obscured = [] } = read;
  const fault = !checked.ok ? checked : obscured.length > 0 && registry.mayPause(call.tool) && notShowable(obscured);
  return fault ? { call, refusal: invalid(registry, call.tool, call.caller, fault) } : { call: call as ValidCall };
}

function readArguments({ tool, raw, codec, repairs = [] }: FoundTool, known: readonly Json[]) {
  const checked = checkArguments(callSchemaOf(tool), raw, codec);
  const hidden = checked.args && hideInArguments(tool, checked.args, known);
  if (checked.ok) {
    const made = [...repairs, ...checked.repairs].slice(0, MAX_LISTED);
    const shown = made.map(({ path, kind }) => ({ path: hidden?.secrets.hideInText(path) ?? path, kind }));
    return Object.assign({ checked, repairs: shown.length > 0 ? shown : undefined }, hidden);
  }
  // A check that gave up early, with too many wrong fields or with none, has not found every stray key.
  const thorough = checked.fields.length > 0 && checked.fields.length < MAX_PROBLEMS;
  const shownArgs = hidden && thorough ? withValueAt(hidden.shownArgs, checked.strays, NOT_KEPT) : undefined;
  return { checked, repairs: undefined, ...hidden, shownArgs };
}

/** To mask these fields would hide from the approver and the record what runs, and not to would leak a secret. */
function notShowable(fields: string[]): Fault {
  const error = `This call was not run, because a secret is repeated, or is inside other text, in: ${fields.slice(0, MAX_LISTED).join(', ')}. Give each secret only in a field of its own, and call again.`;
  return { fields, error, recordedError: error };
}

/** An object that is not JSON, or is past the limits, has none: to measure it might take any amount of memory. */
function lengthOf(raw: unknown): number | undefined {
  if (typeof raw === 'string') return raw.length;
  const reading = copyJson(raw ?? {});
  return reading.ok ? JSON.stringify(reading.value).length : undefined;
}
