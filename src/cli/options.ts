import { type Command, InvalidArgumentError, Option } from 'commander';
import { APIS, type Api } from '../dialect/entry.ts';
import { isObject } from '../schema/json.ts';
import type { Caller } from '../tool/tool.ts';

/** The shipped dialects, by their name on the command line. */
const DIALECTS = { azure: 'azure', 'llama.cpp': 'llamaCpp' } as const;
export type DialectName = keyof typeof DIALECTS;

export interface ModelOptions {
  model: { api: Api; id: string };
  baseUrl?: string;
  dialect?: DialectName;
}

/** Adds the options that `openModel` reads. */
export function addModelOptions(command: Command, { required = true } = {}): Command {
  const model = new Option('--model <api:id>', `the model; api is one of ${APIS.join(', ')}`);
  return command
    .addOption(model.argParser(parseModel).makeOptionMandatory(required))
    .option('--base-url <url>', 'another server that speaks that API; its key goes in TOOLCRIB_API_KEY', parseUrl)
    .addOption(dialectOption());
}

export function dialectOption(): Option {
  return new Option('--dialect <name>', 'the schema rules of a compatible server').choices(Object.keys(DIALECTS));
}

export async function loadDialect(name: DialectName | undefined) {
  return name && (await import('../dialect/dialect.ts')).dialects[DIALECTS[name]];
}

export function callerOption(): Option {
  return new Option('--caller <id|json>', "who asks (default: the config's caller, or cli)").argParser(parseCaller);
}

export function isCaller(value: unknown): value is Caller {
  return isObject(value) && typeof value.id === 'string' && value.id !== '';
}

export function parseCount(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Expected a whole number from 1 up.');
  return Number(text);
}

export function parsePort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError('Expected a port from 0 to 65535.');
  return Number(text);
}

function parseModel(text: string): ModelOptions['model'] {
  // Only the first colon separates: ids such as qwen3:0.6b have their own.
  const api = APIS.find((name) => text.startsWith(`${name}:`));
  const id = api && text.slice(api.length + 1);
  if (!api || !id) throw new InvalidArgumentError(`Expected API:ID, where API is one of ${APIS.join(', ')}.`);
  return { api, id };
}

function parseUrl(text: string): string {
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text)) {
    throw new InvalidArgumentError('Expected a URL that starts with http:// or https://.');
  }
  return text;
}

function parseCaller(text: string): Caller {
  let caller: unknown;
  try {
    caller = text.trimStart().startsWith('{') ? JSON.parse(text) : { id: text };
  } catch {
    // The message below covers this too.
  }
  if (isCaller(caller)) return caller;
  throw new InvalidArgumentError('Expected an id, or JSON such as {"id":"user-7","role":"analyst"}.');
}
