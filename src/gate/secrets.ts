import { isObject, type Json, type JsonObject, own, type Path, put, valueAt } from '../schema/json.ts';
import type { Schema } from '../schema/schema.ts';
import { markedSecrets } from '../schema/secret-fields.ts';
import { schemaOf } from '../tool/schemas.ts';
import type { ToolDefinition } from '../tool/tool.ts';
import { replaceEchoes, replaceFields, spellingsOf } from './echoes.ts';

/** What stands where a secret was. */
export const MASK = '[secret]';
/** What stands for the value of a stray key, which may be a secret under a misspelt name. */
const NOT_KEPT = '[not kept]';

const WELL_KNOWN = new RegExp(
  [
    '(pass[-_ ]?(word|wd|phrase|code)|secret|credentials?|(api|private|secret|access|signing)[-_ ]?key)$',
    // A token that pages through a list opens nothing.
    '(?<!(page|next|continuation|pagination|cursor|sync)[-_ ]?)token$',
    '^((proxy|set|card|current|old|new)[-_ ]?)?(authorization|cookie|pwd|pin|otp|cv[vc]2?)$',
  ].join('|'),
  'i',
);

/** Other text is left whole, or a command could hide its tail from an approver behind `"token":"`. */
const JSON_TEXT = /^[\s[]*\{\s*"/;

/** Whether fields of this name hold secrets: the tool lists it, or it is well known and not `writeOnly: false`. */
export function isSecretName(tool: ToolDefinition | undefined, name: string): boolean {
  if (tool?.secrets?.some((listed) => listed === name || listed.endsWith(`.${name}`))) return true;
  if (!WELL_KNOWN.test(name)) return false;
  const properties = tool?.inputSchema.properties;
  const declared = isObject(properties) ? own(properties, name) : undefined;
  return !(isObject(declared) && declared.writeOnly === false);
}

/** Whether the tool's schema marks a field as secret. A partial value can't be checked against it. */
export function marksSecrets(tool: ToolDefinition): boolean {
  return schemaOf(tool).marksSecrets;
}

/** Learns the secrets of one call, and keeps them out of all that is stored or shown. */
export class Secrets {
  readonly #isSecret: (name: string) => boolean;
  #values: Set<string> | undefined;
  #sorted: string[] | undefined;
  /** Whether a value had a secret field, even an empty one. */
  found = false;

  constructor(tool?: ToolDefinition) {
    this.#isSecret = (name) => isSecretName(tool, name);
  }

  /** A copy of arguments without their secrets, nor the values of stray keys. */
  hideInArguments(args: JsonObject, schema: Schema, strays: readonly Path[] = []): JsonObject {
    const copy = this.#maskFields(args, schema) as JsonObject;
    for (const path of strays) replaceAt(copy, path, NOT_KEPT);
    // An amount that happens to equal a PIN stays: an approver must see it.
    return this.#values ? (this.#maskEchoes(copy, false) as JsonObject) : copy;
  }

  /** A copy of any other value without its own secrets, nor echoes of those learnt so far. */
  hideIn(value: Json, schema?: Schema): Json {
    const copy = this.#maskFields(value, schema);
    return this.#values ? this.#maskEchoes(copy, true) : copy;
  }

  /** The text without the secrets learnt so far, nor the secret fields of any JSON in it. */
  scrub(text: string): string {
    return this.#scrubFields(this.#scrubEchoes(text));
  }

  /** Their values are not learnt: any free text could then keep the other arguments off the record. */
  #scrubFields(text: string): string {
    const scrubbed = replaceFields(text, this.#isSecret, MASK);
    if (scrubbed !== text) this.found = true;
    return scrubbed;
  }

  #scrubEchoes(text: string): string {
    if (!this.#values) return text;
    this.#sorted ??= [...this.#values].sort();
    return replaceEchoes(text, this.#sorted, MASK);
  }

  #maskFields(value: Json, schema: Schema | undefined): Json {
    const copy = this.#maskNamed(value);
    for (const path of schema ? markedSecrets(schema, value) : []) {
      this.#learn(valueAt(value, path) ?? null);
      if (path.length === 0 && !isObject(value)) return MASK;
      replaceAt(copy, path, MASK);
    }
    return copy;
  }

  #maskNamed(value: Json): Json {
    if (typeof value === 'string') return JSON_TEXT.test(value) ? this.#scrubFields(value) : value;
    if (typeof value !== 'object' || value === null) return value;
    if (Array.isArray(value)) return value.map((item) => this.#maskNamed(item));
    const copy: JsonObject = {};
    for (const key of Object.keys(value)) {
      const item = value[key] as Json;
      const secret = item !== null && typeof item !== 'boolean' && this.#isSecret(key);
      if (secret) this.#learn(item);
      put(copy, key, secret ? MASK : this.#maskNamed(item));
    }
    return copy;
  }

  #maskEchoes(value: Json, numbers: boolean): Json {
    if (typeof value === 'string') return value === MASK ? value : this.#scrubEchoes(value);
    if (typeof value === 'number') return numbers && this.#values?.has(String(value)) ? MASK : value;
    if (Array.isArray(value)) return value.map((item) => this.#maskEchoes(item, numbers));
    if (!isObject(value)) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [this.#scrubEchoes(key), this.#maskEchoes(item, numbers)]),
    );
  }

  #learn(secret: Json): void {
    this.found = true;
    if (typeof secret === 'object') for (const item of Object.values(secret ?? {})) this.#learn(item);
    else if (typeof secret !== 'boolean' && secret !== '' && secret !== MASK) {
      this.#values ??= new Set();
      this.#sorted = undefined;
      // A secret may be JSON itself, such as a key file, and its echo has then lost its secret fields.
      const forms = new Set([String(secret), this.#scrubFields(String(secret))]);
      for (const spelling of [...forms].flatMap(spellingsOf)) this.#values.add(spelling);
    }
  }
}

/** Sets the value at `path`, if what would hold it exists. */
export function replaceAt(root: Json, path: Path, value: Json): void {
  const parent = valueAt(root, path.slice(0, -1));
  if (path.length > 0 && typeof parent === 'object' && parent) put(parent as JsonObject, String(path.at(-1)), value);
}
