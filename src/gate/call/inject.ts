import { formatPath, type JsonObject, put } from '../../schema/json.ts';
import type { Tool } from '../../tool/tool.ts';
import { injectedInto, isMissing, refusalIfSupplied } from '../policy/injection.ts';
import type { Ruling } from '../policy/rules.ts';
import type { NamedInjection } from '../policy/types.ts';
import { toJson } from '../results/to-json.ts';
import type { GateState } from '../state.ts';
import { within } from '../time.ts';
import type { ValidCall } from './call.ts';

type Denial = Ruling & { action: 'deny' };

/** The arguments with the injected ones, or else why the call is invalid or denied. */
export async function inject(gate: GateState, { tool, args, caller, options }: ValidCall) {
  const supplied = refusalIfSupplied(tool, args);
  if (supplied) return supplied;
  const input = {
    tool,
    args: toJson(args) as JsonObject,
    caller,
    context: options.context,
    now: new Date(gate.store().now()),
  };
  const whole = { ...args };
  for (const [key, injection] of injectedInto(tool)?.fields ?? []) {
    try {
      const value = await within(injection.args[key]?.(input), gate.timeoutMs, 'The injection');
      if (isMissing(value)) throw new TypeError(`There is no value to inject as "${key}".`);
      put(whole, key, toJson(value));
    } catch (error) {
      return denial(injection, error);
    }
  }
  return { args: whole };
}

/** A value that does not fit the schema is no fault of the model's if it was injected. */
export function denialIfInjected(tool: Tool, wrong: { fields: string[]; recordedError: string }): Denial | undefined {
  const isWrong = (key: string) =>
    wrong.fields.some((field) => `${field}.`.replace(/(?<=.)\[/, '.[').startsWith(`${formatPath([key])}.`));
  const [, injection] = [...(injectedInto(tool)?.fields ?? [])].find(([key]) => isWrong(key)) ?? [];
  return (
    injection && denial(injection, new TypeError(`An injected value does not fit the schema. ${wrong.recordedError}`))
  );
}

function denial({ name, tools }: NamedInjection, error: unknown): Denial {
  return { action: 'deny', rule: { name, tools, action: 'deny' }, threw: { error } };
}
