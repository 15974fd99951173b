import { copyJson } from '../../schema/parse-json.ts';
import { clip } from '../../schema/rule-text.ts';
import type { Awaitable } from '../../store/store.ts';
import { ANONYMOUS, checkIdentity } from '../caller.ts';
import { unwrap } from '../deferral.ts';
import { inject } from '../policy/inject.ts';
import { injectedInto } from '../policy/injection.ts';
import { checkTexts } from '../provenance/written-values.ts';
import { readPerson, Secrets } from '../secrets/secrets.ts';
import type { GateState } from '../state.ts';
import type { GateOptions, ToolCall } from '../types.ts';
import { readArguments, refuseIfInvalid } from './arguments.ts';
import { MAX_NAME, type Prepared } from './call.ts';
import { lookUp, notFound } from './look-up.ts';

/** Looks up the tool, then parses, decodes, validates and injects. It touches neither the store nor a handler. */
export function prepare(gate: GateState, request: ToolCall, options: GateOptions): Awaitable<Prepared> {
  const { registry, masker } = gate;
  const { caller = ANONYMOUS, key, compiledList } = options;
  if (typeof request?.name !== 'string') throw new TypeError('A call is an object with a `name`, and `arguments`.');
  checkIdentity(caller, 'caller');
  checkTexts(options);
  if (key !== undefined && (typeof key !== 'string' || key === '')) {
    throw new TypeError('`key` must be a string that is not empty.');
  }
  const { stored: storedCaller, secrets: callerSecrets } = readPerson(caller);
  const received = unwrap(registry.deferral, { call: request, compiledList });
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
    gate,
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
    args: read?.checked.args,
    shownArgs: read?.shownArgs,
    hasSecrets: read?.hasSecrets,
    argsLength: read?.shownArgs ? undefined : lengthOf(raw),
    repairs: read?.repairs,
  };
  if (!found || !read) {
    const basis = hiding && tool && ({ ruling: { action: 'deny', rule: hiding } } as const);
    return { ...call, refusal: { reply: notFound(registry, received, caller), basis } };
  }
  const prepared = refuseIfInvalid(call, read);
  return prepared.refusal || !injectedInto(prepared.tool) ? prepared : inject(prepared);
}

/** An object that is not JSON, or is past the limits, is not measured, since that might take any amount of memory. */
function lengthOf(raw: unknown): number | undefined {
  if (typeof raw === 'string') return raw.length;
  const reading = copyJson(raw ?? {});
  return reading.ok ? JSON.stringify(reading.value).length : undefined;
}
