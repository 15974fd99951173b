import { formatPath, type JsonObject, put } from '../../schema/json.ts';
import { readArguments, refuseIfInvalid } from '../call/arguments.ts';
import type { Call, Prepared, ValidCall } from '../call/call.ts';
import { denied, invalid } from '../call/endings.ts';
import { toJson } from '../results/to-json.ts';
import { readPerson } from '../secrets/secrets.ts';
import { within } from '../time.ts';
import { injectedInto, isMissing, refusalIfSupplied, wholeTool } from './injection.ts';
import type { NamedInjection } from './types.ts';

/** The call with its injected arguments, checked against the whole schema. */
export async function inject(call: ValidCall): Promise<Prepared> {
  const { gate, tool, args, caller, options } = call;
  const supplied = refusalIfSupplied(tool, args);
  if (supplied) return { ...call, refusal: invalid(call, supplied) };
  const fields = [...(injectedInto(tool)?.fields ?? [])];
  const now = new Date(gate.store().now());
  const input = { tool, args: toJson(args) as JsonObject, caller, context: options.context, now };
  const raw = { ...args };
  for (const [key, injection] of fields) {
    try {
      const value = await within(injection.args[key]?.(input), gate.timeoutMs, 'The injection');
      if (isMissing(value)) throw new TypeError(`There is no value to inject as "${key}".`);
      put(raw, key, toJson(value));
    } catch (error) {
      return deny(call, injection, error);
    }
  }

  const read = readArguments({ tool: wholeTool(tool), raw }, readPerson(caller).secrets);
  const { checked, secrets = call.secrets, shownArgs, hasSecrets } = read;
  const whole = { ...call, args: checked.args, shownArgs, secrets, hasSecrets };
  // A value that does not fit the schema is no fault of the model's if it was injected.
  const wrong = !checked.ok && fields.find(([key]) => checked.fields.some((field) => isInside(field, key)));
  if (!wrong) return refuseIfInvalid(whole, read);
  return deny(whole, wrong[1], new TypeError(`An injected value does not fit the schema. ${checked.recordedError}`));
}

const isInside = (field: string, key: string) =>
  `${field}.`.replace(/(?<=.)\[/, '.[').startsWith(`${formatPath([key])}.`);

function deny(call: Call, { name, tools }: NamedInjection, error: unknown): Prepared {
  return { ...call, refusal: denied({ action: 'deny', rule: { name, tools, action: 'deny' }, threw: { error } }) };
}
