import { isObject, type Json, type JsonObject, put } from '../../schema/json.ts';
import type { Schema } from '../../schema/schema.ts';
import type { Caller, ToolDefinition } from '../../tool/tool.ts';
import { toJson } from '../results/to-json.ts';
import { isSecretField, leavesOf, MASK, mapParts, maskFields } from './fields.ts';
import { replaceValues, spellingsOf } from './find-values.ts';

/** A shorter secret is masked only where it stands alone. */
export const SHORT_SECRET = 4;

/** The secrets that are known of one call, and the ways to keep them out of what is stored or shown. It never changes. */
export class Secrets {
  readonly #tool: ToolDefinition | undefined;
  /** Every spelling of every secret, sorted. */
  readonly spellings: readonly string[];
  /** Whether any secret field was met, even an empty one. */
  readonly found: boolean;

  constructor(tool?: ToolDefinition, spellings?: readonly string[]) {
    this.#tool = tool;
    this.spellings = spellings ?? [];
    this.found = spellings !== undefined;
  }

  /** These secrets, and every text and number in `values`. */
  with(values: readonly Json[]): Secrets {
    if (values.length === 0) return this;
    const texts = new Set([...leavesOf([...new Set(values)])].map(([, leaf]) => String(leaf)));
    const more = [...texts].filter((text) => text !== '' && text !== MASK).flatMap(spellingsOf);
    return new Secrets(this.#tool, [...new Set([...this.spellings, ...more])].sort());
  }

  /** These secrets, and those in the secret fields of `value`. */
  withFieldsOf(value: Json, schema?: Schema): Secrets {
    const found: Json[] = [];
    maskFields(this.#tool, value, { schema, onSecret: (secret) => found.push(secret) });
    return this.with(found);
  }

  /** The value without its secret fields, and without the known secrets. If it has none, it is the very same one. */
  hideIn(value: Json, schema?: Schema): Json {
    // Values first: a secret may be JSON itself, such as a key file, and is not recognised once a field of it is masked.
    return maskFields(this.#tool, this.spellings.length > 0 ? this.#hideValues(value) : value, { schema });
  }

  /** The same for a text, which may hold JSON. */
  hideInText(text: string): string {
    return this.withFieldsOf(text).hideIn(text) as string;
  }

  #hideValues(root: Json): Json {
    const whole = new Set(this.spellings);
    const inText = (text: string) => replaceKnown(text, this.spellings, SHORT_SECRET);
    const hide = (value: Json): Json => {
      if (typeof value === 'string') return inText(value);
      if (typeof value === 'number') return whole.has(String(value)) ? MASK : value;
      if (typeof value !== 'object' || value === null) return value;
      const hidden = mapParts(value, hide);
      return isObject(hidden) ? renameKeys(hidden, inText) : hidden;
    };
    return hide(root);
  }
}

/** Gives a function that takes these values out of a text, and nothing else. */
export function hiderOf(values: readonly string[]): (text: string) => string {
  const { spellings } = new Secrets().with(values);
  // The native search is far faster, and most texts have none.
  return (text) =>
    spellings.some((spelling) => text.includes(spelling)) ? replaceKnown(text, spellings, SHORT_SECRET) : text;
}

/** Replaces the spellings, but not inside a mask that is there already. */
export function replaceKnown(text: string, spellings: readonly string[], minInWord: number): string {
  return text
    .split(MASK)
    .map((part) => replaceValues(part, spellings, MASK, minInWord))
    .join(MASK);
}

/** Keys that become equal are numbered, so that no value is lost. If none changes, the object is the very same one. */
export function renameKeys(object: JsonObject, rename: (key: string) => string): JsonObject {
  if (Object.keys(object).every((key) => rename(key) === key)) return object;
  const copy: JsonObject = {};
  for (const [i, [key, value]] of Object.entries(object).entries()) {
    const renamed = rename(key);
    const taken = renamed !== key && (Object.hasOwn(copy, renamed) || Object.hasOwn(object, renamed));
    put(copy, taken ? `${renamed} ${i}` : renamed, value);
  }
  return copy;
}

/** A caller or an approver as JSON, and the secrets in that, such as a token. If it is not all data, only its plain fields count. */
export function readPerson<Person extends Caller>(person: Person): { stored: Person; secrets: Json[] } {
  const secrets: Json[] = [];
  if (isPlainlyPublic(person)) return { stored: { ...person }, secrets };
  const masked = maskFields(undefined, personAsJson(person), { onSecret: (secret) => secrets.push(secret) });
  const hidden = secrets.length > 0 ? new Secrets().with(secrets).hideIn(masked) : masked;
  const stored = { ...(hidden as object), id: person.id } as Caller;
  if (person.tenant !== undefined) stored.tenant = toJson(person.tenant);
  return { stored: stored as Person, secrets };
}

/** Most callers are a few short texts, and are read on every call. */
function isPlainlyPublic(person: Caller): boolean {
  if (Object.getPrototypeOf(person) !== Object.prototype) return false;
  return Object.keys(person).every((name) => {
    const value = person[name];
    return typeof value === 'string' && !value.includes('"') && !isSecretField(undefined, name);
  });
}

function personAsJson(person: Caller): Json {
  try {
    return toJson(person);
  } catch {
    return toJson(Object.fromEntries(Object.entries(person).filter(([, value]) => typeof value !== 'object')));
  }
}
