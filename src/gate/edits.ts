import { checkArguments } from '../dialect/arguments.ts';
import { equal, formatPath, isObject, type Json, type JsonObject, type Path, valueAt } from '../schema/json.ts';
import { schemaOf } from '../tool/schemas.ts';
import type { Tool } from '../tool/tool.ts';
import { MASK, replaceAt, Secrets } from './secrets.ts';

/** Where arguments have a secret, or text that echoed one. */
export function maskedPaths(value: Json, path: Path = []): Path[] {
  if (typeof value === 'string') return value.includes(MASK) ? [path] : [];
  if (Array.isArray(value)) return value.flatMap((item, index) => maskedPaths(item, [...path, index]));
  if (!isObject(value)) return [];
  return Object.entries(value).flatMap(([key, item]) => maskedPaths(item, [...path, key]));
}

/** Whether all these fields are masked in `args`. A mask need not fit the schema: the real value is checked later. */
export function allMasked(fields: readonly string[], args: JsonObject): boolean {
  const masked = new Set(maskedPaths(args).map(formatPath));
  return fields.length > 0 && fields.every((field) => masked.has(field));
}

/** Checks an approver's version of the arguments that they were `shown`. A secret may be left masked, or left out. */
export function checkEdit(
  tool: Tool,
  shown: JsonObject,
  raw: unknown,
): { ok: true; args: JsonObject } | { ok: false; message: string } {
  const schema = schemaOf(tool);
  const first = checkArguments(schema, raw);
  if (!first.ok && !first.args) return { ok: false, message: first.error };
  const edit = first.args as JsonObject;
  const secretPaths = maskedPaths(shown).filter((path) => valueAt(shown, path) === MASK);
  for (const path of secretPaths) if (valueAt(edit, path) === undefined) replaceAt(edit, path, MASK);

  const touched =
    secretPaths.find((path) => valueAt(edit, path) !== MASK) ??
    maskedPaths(new Secrets(tool).hideInArguments(edit, schema)).find(
      (path) => !equal(valueAt(edit, path), valueAt(shown, path)),
    );
  if (touched) return { ok: false, message: `${formatPath(touched)} holds a secret, which an edit can't touch.` };

  const checked = checkArguments(schema, edit);
  if (checked.ok) return checked;
  return allMasked(checked.fields, edit)
    ? { ok: true, args: checked.args ?? edit }
    : { ok: false, message: checked.error };
}

/** The edited arguments, with the secrets that their owner has brought again. */
export function withSecrets(edit: JsonObject, original: JsonObject): JsonObject {
  const args = structuredClone(edit);
  for (const path of maskedPaths(edit)) replaceAt(args, path, valueAt(original, path) ?? null);
  return args;
}
