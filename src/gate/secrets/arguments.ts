import { canonical, formatPath, isObject, type Json, type JsonObject, type Path, valueAt } from '../../schema/json.ts';
import { parseJson } from '../../schema/parse-json.ts';
import { schemaOf } from '../../tool/schemas.ts';
import type { Tool } from '../../tool/tool.ts';
import { toJson } from '../results/to-json.ts';
import { leavesOf, MASK, mapParts, maskFields } from './fields.ts';
import { renameKeys, replaceKnown, Secrets, SHORT_SECRET } from './secrets.ts';

/** A PIN is part of some account number by chance, so inside another argument a shorter secret must stand alone. */
const MIN_IN_WORD = 8;

/** A key that is made of words is a name, whatever a secret field says. */
const NAME = /^[a-z][a-z_-]*$/i;

export interface HiddenArguments {
  /** The arguments as they may be stored and shown. */
  shownArgs: JsonObject;
  /** The secrets of the arguments, and those that were known before. */
  secrets: Secrets;
  /** Whether the arguments have a secret field, even an empty one. */
  hasSecrets: boolean;
  /** The fields in which more is hidden than the value of a secret field. An approver could not tell what they hold. */
  obscured: string[];
}

export function hideInArguments(tool: Tool, args: JsonObject, known: readonly Json[] = []): HiddenArguments {
  const found: Json[] = [];
  const masked = maskFields(tool, args, {
    schema: schemaOf(tool),
    onSecret: (secret) => found.push(secret),
    // Text with no brace is shown whole, or a command could hide its tail behind `"token":"`.
    mayHoldJson: (text) => text.includes('{'),
  }) as JsonObject;
  const secrets = new Secrets(tool).with([...known, ...found]);
  const hasSecrets = found.length > 0;
  if (!hasSecrets && known.length === 0) return { shownArgs: args, secrets, hasSecrets, obscured: [] };

  const spellings = secrets.spellings.filter(({ length }) => length >= SHORT_SECRET);
  const inText = (text: string) => replaceKnown(text, spellings, MIN_IN_WORD);
  const hide = (value: Json): Json => {
    // An amount that happens to equal a PIN stays.
    if (typeof value !== 'object' || value === null) return typeof value === 'string' ? inText(value) : value;
    const hidden = mapParts(value, hide);
    return isObject(hidden) ? renameKeys(hidden, (key) => (NAME.test(key) ? key : inText(key))) : hidden;
  };
  const shownArgs = hide(masked) as JsonObject;
  const isPlain = (key: string) => shownArgs[key] === masked[key] && hidesOnlyFields(masked[key], args[key]);
  const obscured = Object.keys(shownArgs).flatMap((key) =>
    Object.hasOwn(args, key) && isPlain(key) ? [] : formatPath([key]),
  );
  return { shownArgs, secrets, hasSecrets, obscured };
}

/** In text that is not JSON as a whole, such as a command, nothing says that what looks like a value is only that. */
function hidesOnlyFields(shown: Json | undefined, given: Json | undefined): boolean {
  if (shown === given || shown === MASK) return true;
  if (typeof shown === 'string' && typeof given === 'string') {
    const [shownJson, givenJson] = [parseJson(shown), parseJson(given)];
    return shownJson.ok && givenJson.ok && hidesOnlyFields(shownJson.value, givenJson.value);
  }
  if (typeof given !== 'object' || given === null) return false;
  return Object.entries(given).every(([key, part]) => hidesOnlyFields(valueAt(shown, [key]), part));
}

/**
 * What a schema's transform may have made of the secrets: each value that it gave and that is neither a default nor in
 * the place of an argument that is shown.
 */
export function transformedSecrets(tool: Tool, shownArgs: JsonObject, parsed: unknown): Json[] {
  const harmless = new Set([...leavesOf(shownArgs), ...leavesOf(tool.inputSchema)].map(([, leaf]) => leaf));
  const isShown = (path: Path) => {
    const depth = path.findLastIndex((_, i) => valueAt(shownArgs, path.slice(0, i + 1)) !== undefined);
    return depth >= 0 && !canonical(valueAt(shownArgs, path.slice(0, depth + 1)) as Json).includes(MASK);
  };
  try {
    return [...leavesOf(toJson(parsed))].flatMap(([path, leaf]) => (harmless.has(leaf) || isShown(path) ? [] : [leaf]));
  } catch {
    return [];
  }
}
