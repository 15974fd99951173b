import { formatPath, isObject, type Json, type JsonObject, type Path } from '../../schema/json.ts';
import type { Label } from '../policy/types.ts';
import { isAddress, splitLinks } from './links.ts';
import { stepsOf, valuesAt } from './paths.ts';
import type { Notes, Origin, Source } from './types.ts';

/** A value that must be traced: a target, which has a `kind`, or a link or address in the call's other text. */
export interface Target {
  at: Path;
  value: string;
  kind?: string;
}

/** The targets of a call, and then the links and addresses in the rest of it. */
export function targetsOf({ targets = {} }: Label, args: JsonObject): Target[] {
  const found: Target[] = [];
  for (const [path, kind] of Object.entries(targets)) {
    for (const [place, part] of valuesAt(args, stepsOf(path))) {
      walk(part, place, (at, text, isKey) => {
        for (const value of isKey ? [] : recipientsIn(text)) found.push({ at, value, kind });
      });
    }
  }
  const labelled = new Set(found.map(({ at }) => formatPath(at)));
  walk(args, [], (at, text, isKey) => {
    const { links } = splitLinks(text);
    if (links.length === 0 || (!isKey && labelled.has(formatPath(at)))) return;
    for (const value of new Set(links)) found.push({ at, value });
  });
  return found;
}

/** A mail tool may take its recipients as one text. Each is then a target. */
function recipientsIn(text: string): string[] {
  const parts = text.split(/[,;] ?/);
  return parts.length > 1 && parts.every(isAddress) ? parts : [text];
}

/** Visits each key, and each value but `null`, which stands for an argument that is left out. */
function walk(value: Json, at: Path, visit: (at: Path, text: string, isKey: boolean) => unknown): void {
  if (Array.isArray(value)) for (const [i, item] of value.entries()) walk(item, [...at, i], visit);
  else if (isObject(value)) {
    for (const [key, part] of Object.entries(value)) {
      visit([...at, key], key, true);
      walk(part, [...at, key], visit);
    }
  } else if (value !== null) visit(at, String(value), false);
}

/** The sources that the model has no say in. */
const DIRECT: readonly Source['from'][] = ['user', 'injection', 'edit'];
const TRUSTED: readonly Source['from'][] = [...DIRECT, 'trusted_text', 'field', 'approval'];

export const isTraced = ({ from }: Source, { userOnly }: Label) => (userOnly ? DIRECT : TRUSTED).includes(from);

/** Why a call with these origins asks, if it does. */
export function whyAsk(origins: readonly Origin[]): string | undefined {
  if (!origins.some(({ kind }) => kind)) return 'The call names no target, so nothing says where it goes.';
  const untraced = origins.filter(({ traced }) => !traced);
  if (untraced.length === 0) return undefined;
  const what = untraced.some(({ kind }) => kind) ? 'A target of this call' : 'A link or address in its text';
  return `${what} can't be traced to a trusted source.`;
}

const idOf = ({ kind, value }: Pick<Target, 'kind' | 'value'>) => JSON.stringify([kind, value]);

/** The origins of an approver's version of a call, given those of the call as the model wrote it. */
export function originsOfEdit(label: Label, edit: JsonObject, original: readonly Origin[]): Origin[] {
  const known = new Map(original.map((origin) => [idOf(origin), origin]));

  return targetsOf(label, edit).map(({ at, ...target }) => {
    const path = formatPath(at);
    const before = known.get(idOf(target));
    return before ? { ...before, path } : { path, ...target, traced: true, from: 'edit' };
  });
}

/** An approval's notes once it is edited. They keep the model's own values, which the approval still shows. */
export function notesAfterEdit(
  label: Label | undefined,
  notes: Notes | undefined,
  edit: JsonObject,
): Notes | undefined {
  if (!label?.targets) return notes;
  const original = (notes?.origins ?? []).filter(({ from }) => from !== 'edit');
  const added = originsOfEdit(label, edit, original).filter(({ from }) => from === 'edit');
  return { ...notes, origins: [...original, ...added] };
}
