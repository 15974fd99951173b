import { formatPath, isObject, type JsonObject, type Path } from '../schema/json.ts';
import { copyJson, MAX_ARGUMENT_LENGTH, parseJson, type Reading } from '../schema/parse-json.ts';
import type { Problem } from '../schema/problem.ts';
import { problemsOf } from '../schema/problems.ts';
import { parsePython } from '../schema/python-literal.ts';
import { type Repair, repair } from '../schema/repair.ts';
import type { Schema } from '../schema/schema.ts';
import { describeProblems } from '../schema/wording.ts';
import { type Codec, decodeWith } from './codec.ts';
import { type DecodeReport, DecodeTrace } from './decode-trace.ts';

/** Problems come a few dozen at a time, and one repair may uncover the next. */
const MAX_REPAIR_ROUNDS = 20;

/** Heads the list of wrong fields. */
export const NOT_VALID = 'The arguments are not valid, so nothing ran. Correct them and call again:';

export type Checked =
  | { ok: true; args: JsonObject; repairs: Repair[] }
  | {
      ok: false;
      /** For the model, in the names that it saw. It quotes values that came. */
      error: string;
      /** The same without any value. */
      recordedError: string;
      /** The wrong fields, in the author's names where they have one. */
      fields: string[];
      /** As decoded, if they parsed. */
      args?: JsonObject;
      strays: Path[];
    };

/** Parses, decodes, repairs and validates. `raw` is JSON text or an object, and is never changed. */
export function checkArguments(schema: Schema, raw: unknown, codec?: Codec): Checked {
  const repairs: Repair[] = [];
  const reading = typeof raw === 'string' ? readText(raw, repairs) : copyJson(raw ?? {});
  if (!reading.ok) return unreadable(reading);
  const wire = reading.value;
  if (!isObject(wire)) return refusal([{ kind: 'mismatch', path: [], got: wire, types: ['object'], values: [] }], []);

  const report: DecodeReport = { faults: [], repairs: [] };
  const decoded = decodeWith(codec, wire, new DecodeTrace(report));
  const problems = problemsOf(schema, decoded);
  const clean = !problems.length && !report.faults.length && !report.repairs.length;
  return clean && isObject(decoded)
    ? { ok: true, args: decoded, repairs }
    : repairOrRefuse(schema, wire, codec, repairs);
}

/** Decodes once more, this time keeping track of where each part came from. */
function repairOrRefuse(schema: Schema, wire: JsonObject, codec: Codec | undefined, repairs: Repair[]): Checked {
  const faults: Problem[] = [];
  const trace = new DecodeTrace({ faults, repairs }, new Map());
  const args = decodeWith(codec, wire, trace);
  if (!isObject(args))
    return refusal([trace.translate({ kind: 'mismatch', path: [], got: args, types: ['object'], values: [] })], []);

  let problems = problemsOf(schema, args);
  for (let round = 0; round < MAX_REPAIR_ROUNDS; round++) {
    const made = repair(args, problems);
    if (!made.length) break;
    repairs.push(...made);
    problems = problemsOf(schema, args);
  }
  if (!problems.length && !faults.length) return { ok: true, args, repairs };

  // What couldn't be decoded fails validation too, in terms that would mislead.
  const isInside = ({ path }: Problem, fault: Problem) => fault.path.every((step, i) => step === path[i]);
  const shown = faults.slice(0, 100);
  const forModel = problems
    .map((problem) => trace.translate(problem))
    .filter((problem) => !shown.some((fault) => isInside(problem, fault)));
  return { ...refusal([...forModel, ...shown], problems.length ? problems : shown), args };
}

function readText(raw: string, repairs: Repair[]): Reading {
  const reading = parseJson(raw);
  if ((reading.ok && typeof reading.value !== 'string') || raw.length > MAX_ARGUMENT_LENGTH) return reading;
  const text = raw.trim();
  const python = reading.ok ? undefined : parsePython(text);
  if (python && isObject(python.value)) {
    repairs.push({ path: '', kind: 'python-literal' });
    return python;
  }
  const fenced = text.endsWith('```') ? /^```(?:json)?([\s\S]*)```$/i.exec(text)?.[1] : undefined;
  const inner = reading.ok ? (reading.value as string) : text ? fenced : '{}';
  if (inner === undefined) return reading;
  repairs.push({ path: '', kind: reading.ok ? 'json-in-string' : text ? 'fenced' : 'blank' });
  return parseJson(inner);
}

function unreadable({ reason, detail, path = [] }: Reading & { ok: false }): Checked {
  if (path.length) return refusal([{ kind: 'unreadable', path, reason }], [{ kind: 'unreadable', path, reason }]);
  const say = (why: string) => `The arguments are ${why}. Nothing ran. Call again with one complete JSON object.`;
  return {
    ok: false,
    error: say(detail ? `${reason} (${detail})` : reason),
    recordedError: say(reason),
    fields: [],
    strays: [],
  };
}

function refusal(forModel: readonly Problem[], found: readonly Problem[]): Checked & { ok: false } {
  const say = (values: boolean) => `${NOT_VALID}\n${describeProblems(forModel, { values })}`;
  return {
    ok: false,
    error: say(true),
    recordedError: say(false),
    fields: [...new Set(found.map(({ path }) => formatPath(path)).filter(Boolean))],
    strays: found.flatMap(({ kind, path }) => (kind === 'stray' ? [path] : [])),
  };
}
