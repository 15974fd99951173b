import { isObject, type Json, type JsonObject, own, type Path, put, valueAt } from '../../schema/json.ts';
import type { Schema } from '../../schema/schema.ts';
import { isMarkedSecret, markedSecrets } from '../../schema/secret-fields.ts';
import type { ToolDefinition } from '../../tool/tool.ts';
import { replaceFields } from './json-in-text.ts';

/** What stands where a secret was. */
export const MASK = '[secret]';

/** A short value in JSON text is mostly a placeholder such as "none" or 0, unless it could be a PIN or a CVV. */
const isPlaceholder = (value: string) => value.length < (/^\d+$/.test(value) ? 3 : 6);

const WELL_KNOWN = new RegExp(
  [
    '(pass[-_ ]?(word|wd|phrase|code)|secret|credentials?|(api|private|secret|access|signing)[-_ ]?key)$',
    // A token that pages through a list opens nothing.
    '(?<!(page|next|continuation|pagination|cursor|sync)[-_ ]?)token$',
    '^((proxy|set|card|current|old|new)[-_ ]?)?(authorization|cookie|pwd|pin|otp|cv[vc]2?)$',
  ].join('|'),
  'i',
);

/** Whether a field holds a secret: one of its `schemas` marks it, the tool lists its name, or its name is well known. */
export function isSecretField(
  tool: ToolDefinition | undefined,
  name: string | undefined,
  schemas?: readonly JsonObject[],
): boolean {
  if (schemas?.some(isMarkedSecret)) return true;
  if (name === undefined) return false;
  if (tool?.secrets?.some((listed) => listed === name || listed.endsWith(`.${name}`))) return true;
  return isWellKnown(name) && !isDeclaredPublic(tool, name);
}

const MAX_CACHED_NAMES = 2000;
const wellKnownNames = new Map<string, boolean>();

/** The same few names come with every call and every result. */
function isWellKnown(name: string): boolean {
  let known = wellKnownNames.get(name);
  if (known !== undefined) return known;
  if (wellKnownNames.size >= MAX_CACHED_NAMES) wellKnownNames.clear();
  known = WELL_KNOWN.test(name);
  if (name.length <= 64) wellKnownNames.set(name, known);
  return known;
}

/** Whether the tool's parameter of this name says `writeOnly: false`. */
function isDeclaredPublic(tool: ToolDefinition | undefined, name: string): boolean {
  const properties = tool?.inputSchema.properties;
  const declared = isObject(properties) ? own(properties, name) : undefined;
  return isObject(declared) && declared.writeOnly === false;
}

interface MaskOptions {
  schema?: Schema;
  /** Hears of each secret. It is told `''` of one that is not worth looking for elsewhere. */
  onSecret?(value: Json): void;
  /** Which texts are searched for JSON. By default, all. */
  mayHoldJson?(text: string): boolean;
}

/** The value with `MASK` in each secret field, also those of JSON text in it. Parts with no secret are not copied. */
export function maskFields(tool: ToolDefinition | undefined, root: Json, options: MaskOptions = {}): Json {
  const { schema, onSecret, mayHoldJson } = options;
  const isSecret = (name: string) => isSecretField(tool, name);
  const onValue = (value: string) => onSecret?.(isPlaceholder(value) ? '' : value);

  function mask(value: Json, name?: string): Json {
    if (value === null || typeof value === 'boolean') return value;
    if (name !== undefined && isSecret(name)) {
      onSecret?.(value);
      return MASK;
    }
    if (typeof value === 'number') return value;
    if (typeof value === 'object') return mapParts(value, mask);
    if (!value.includes('"') || mayHoldJson?.(value) === false || (name !== undefined && isDeclaredPublic(tool, name)))
      return value;
    const masked = replaceFields(value, isSecret, MASK, onValue);
    if (masked !== value) onSecret?.('');
    return masked;
  }

  const marked = schema ? markedSecrets(schema, root) : [];
  if (marked.length === 0) return mask(root);
  for (const path of marked) onSecret?.(valueAt(root, path) ?? null);
  const whole = marked.some((path) => path.length === 0) && !isObject(root);
  return whole ? MASK : withValueAt(mask(root), marked, MASK);
}

/** A list or object with `change` applied to its parts. If that changes none, it is the very same one. */
export function mapParts(value: Json[] | JsonObject, change: (part: Json, name?: string) => Json): Json {
  if (Array.isArray(value)) {
    let copy: Json[] | undefined;
    for (let i = 0; i < value.length; i++) {
      const changed = change(value[i] as Json);
      if (changed === value[i]) continue;
      copy ??= [...value];
      copy[i] = changed;
    }
    return copy ?? value;
  }
  let copy: JsonObject | undefined;
  for (const name of Object.keys(value)) {
    const changed = change(value[name] as Json, name);
    if (changed === value[name]) continue;
    copy ??= { ...value };
    put(copy, name, changed);
  }
  return copy ?? value;
}

/** A copy of `root` with `value` at each of the paths whose parent exists. */
export function withValueAt<Root extends Json>(root: Root, paths: readonly Path[], value: Json): Root {
  if (paths.length === 0) return root;
  const copy = structuredClone(root);
  for (const path of paths) setAt(copy, path, value);
  return copy;
}

export function setAt(root: Json, path: Path, value: Json): void {
  const parent = valueAt(root, path.slice(0, -1));
  if (path.length > 0 && typeof parent === 'object' && parent) put(parent as JsonObject, String(path.at(-1)), value);
}

/** Each text and number in a value, with its path. */
export function* leavesOf(value: Json, path: Path = []): Generator<[Path, string | number]> {
  if (typeof value === 'string' || typeof value === 'number') yield [path, value];
  else if (Array.isArray(value)) for (const [i, item] of value.entries()) yield* leavesOf(item, [...path, i]);
  else if (isObject(value)) for (const [key, item] of Object.entries(value)) yield* leavesOf(item, [...path, key]);
}

/** Where arguments, as they are shown, have had a secret taken out. */
export function maskedPaths(shown: Json): Path[] {
  return [...leavesOf(shown)].flatMap(([path, leaf]) => (String(leaf).includes(MASK) ? [path] : []));
}
