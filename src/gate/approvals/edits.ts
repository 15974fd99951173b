import { checkArguments } from '../../dialect/arguments.ts';
import { equal, formatPath, type Json, type JsonObject, type Path, put, valueAt } from '../../schema/json.ts';
import { callSchemaOf } from '../../tool/schemas.ts';
import type { Tool } from '../../tool/tool.ts';
import { injectedInto, refusalIfSupplied, wholeTool } from '../policy/injection.ts';
import { hideInArguments } from '../secrets/arguments.ts';
import { MASK, maskedPaths, setAt } from '../secrets/fields.ts';

/** Whether all these fields are masked in `args`. A mask need not fit the schema: the real value is checked later. */
export function allMasked(fields: readonly string[], args: JsonObject): boolean {
  const masked = new Set(maskedPaths(args).map(formatPath));
  return fields.length > 0 && fields.every((field) => masked.has(field));
}

/** Checks an approver's version of the arguments that they were `shown`. A secret may be left masked, or left out. */
export function checkEdit(
  offered: Tool,
  shown: JsonObject,
  raw: unknown,
): { ok: true; args: JsonObject } | { ok: false; message: string } {
  const tool = wholeTool(offered);
  const schema = callSchemaOf(tool);
  const first = checkArguments(schema, raw);
  if (!first.ok && !first.args) return { ok: false, message: first.error };
  const edit = first.args as JsonObject;
  const supplied = refusalIfSupplied(offered, edit);
  if (supplied)
    return {
      ok: false,
      message: `An edit can't set ${supplied.fields.join(', ')}, which the gate fills in. Leave it out.`,
    };
  for (const key of injectedInto(offered)?.fields.keys() ?? []) put(edit, key, structuredClone(shown[key] ?? null));
  const secretPaths = maskedPaths(shown).filter((path) => valueAt(shown, path) === MASK);
  for (const path of secretPaths) if (valueAt(edit, path) === undefined) setAt(edit, path, MASK);

  const touched =
    secretPaths.find((path) => valueAt(edit, path) !== MASK) ??
    maskedPaths(hideInArguments(tool, edit).shownArgs).find(
      (path) => !equal(valueAt(edit, path), valueAt(shown, path)),
    );
  if (touched) return { ok: false, message: `${formatPath(touched)} holds a secret, which an edit can't touch.` };
  const [moved] = maskedPaths(edit).flatMap((path) => changedItemsOn(path, shown, edit));
  if (moved) {
    const message = `${formatPath(moved)} holds a secret, so an edit can't touch or move that item. Reject the call, and say what to change.`;
    return { ok: false, message };
  }

  const checked = checkArguments(schema, edit);
  if (checked.ok) return checked;
  return allMasked(checked.fields, edit)
    ? { ok: true, args: checked.args ?? edit }
    : { ok: false, message: checked.error };
}

/**
 * The items of lists on the way to a secret that the edit has changed. Secrets go back in by their place, and a changed
 * item can't be told from another that has taken that place, unless it is the only one.
 */
function changedItemsOn(path: Path, shown: JsonObject, edit: JsonObject): Path[] {
  return path.flatMap((step, depth) => {
    if (typeof step !== 'number') return [];
    const [before, after] = [shown, edit].map((args) => valueAt(args, path.slice(0, depth)) as Json[]);
    const only = before?.length === 1 && after?.length === 1;
    return only || equal(before?.[step], after?.[step]) ? [] : [path.slice(0, depth + 1)];
  });
}

/** The edited arguments, with the secrets that their owner has brought again. */
export function withSecrets(edit: JsonObject, original: JsonObject): JsonObject {
  const args = structuredClone(edit);
  for (const path of maskedPaths(edit)) setAt(args, path, valueAt(original, path) ?? null);
  return args;
}
