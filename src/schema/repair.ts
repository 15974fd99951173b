import { formatPath, type Json, type JsonObject, put, typeOf, valueAt } from './json.ts';
import { parseJson } from './parse-json.ts';
import type { Mismatch, Problem } from './problem.ts';
import { parsePython } from './python-literal.ts';
import { allowsType } from './type-names.ts';

/** A change made to arguments that were invalid as sent, and had exactly one reading. */
export interface Repair {
  /** Empty for the arguments as a whole. */
  path: string;
  kind: 'blank' | 'fenced' | 'json-in-string' | 'python-literal' | 'null-for-optional' | 'enum-case';
}

/** Mends `args` in place where its problems allow, and says what it did. */
export function repair(args: JsonObject, problems: readonly Problem[]): Repair[] {
  const repairs: Repair[] = [];
  for (const problem of problems) {
    if (problem.kind !== 'mismatch' || problem.ambiguous || !problem.path.length) continue;
    const parent = valueAt(args, problem.path.slice(0, -1)) as JsonObject | undefined;
    const key = String(problem.path.at(-1));
    // Two problems may point at one place, and the first has already changed it.
    if (!parent || parent[key] !== problem.got) continue;
    const path = formatPath(problem.path);
    if (problem.got === null && problem.optional && (problem.types.length || problem.values.length)) {
      delete parent[key];
      repairs.push({ path, kind: 'null-for-optional' });
    }
    const mended = typeof problem.got === 'string' ? readString(problem.got, problem) : undefined;
    if (mended) {
      put(parent, key, mended.value);
      repairs.push({ path, kind: mended.kind });
    }
  }
  return repairs;
}

function readString(text: string, problem: Mismatch): { value: Json; kind: Repair['kind'] } | undefined {
  const { types, values, optional } = problem;
  const strings = values.filter((value) => typeof value === 'string');
  if (strings.length) {
    const [value, rival] = strings.filter((member) => member.toLowerCase() === text.toLowerCase());
    return value !== undefined && rival === undefined ? { value, kind: 'enum-case' } : undefined;
  }
  const json = parseJson(text);
  const parsed = json.ok ? json : parsePython(text);
  if (!parsed) return undefined;
  // The next round leaves out an optional field that is null.
  const meansNone = parsed.value === null && optional && types.length > 0 && !types.includes('string');
  if (!meansNone && !allowsType([...types, ...values.map(typeOf)], typeOf(parsed.value))) return undefined;
  return { value: parsed.value, kind: json.ok ? 'json-in-string' : 'python-literal' };
}
