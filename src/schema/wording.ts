import { formatPath, type Json, type JsonType, typeOf } from './json.ts';
import { nearest } from './nearest.ts';
import { MAX_PROBLEMS, type Problem } from './problem.ts';
import { clip } from './rule-text.ts';

const MAX_LISTED = 30;
const MAX_SHOWN = 80;

const A_TYPE: Record<JsonType, string> = {
  null: 'null',
  boolean: 'a boolean',
  integer: 'an integer',
  number: 'a number',
  string: 'a string',
  array: 'an array',
  object: 'an object',
};

/** One line for each wrong field. With `values: false`, nothing that came is quoted. */
export function describeProblems(problems: readonly Problem[], { values = true } = {}): string {
  const byField = new Map<string, Problem[]>();
  for (const problem of problems.slice(0, MAX_PROBLEMS)) {
    const field = clip(formatPath(problem.path), 200);
    byField.set(field, [...(byField.get(field) ?? []), problem]);
  }
  const lines = [...byField].map(([field, found]) => `- ${describeField(field, found, values)}`);
  return [...lines, ...(problems.length >= MAX_PROBLEMS ? ['- There may be more.'] : [])].join('\n');
}

function describeField(field: string, problems: Problem[], values: boolean): string {
  const problem = problems.find(({ kind }) => kind === 'mismatch') ?? (problems[0] as Problem);
  if (problem.kind !== 'missing') return `${field && `${field}: `}${describeValue(problem, problems, values)}`;
  // Not `field: missing`, which a model reads as the value to send. See checks/live/corrections.ts.
  const expected = alternatives(problem.types ?? [], problem.values ?? []);
  return `"${field}" is required${problem.because ? ` with ${problem.because}` : ''}${expected && `, as ${expected}`}`;
}

function describeValue(problem: Exclude<Problem, { kind: 'missing' }>, problems: Problem[], values: boolean): string {
  const got = problem.got === undefined ? '' : `got ${show(problem.got, values)}, `;
  switch (problem.kind) {
    case 'unreadable':
      return problem.reason;
    case 'stray':
      return describeStray(String(problem.path.at(-1)), problem.known);
    case 'mismatch': {
      const expected = alternatives(problem.types, problem.values);
      return expected ? `${got}expected ${expected}` : 'not allowed here; leave it out';
    }
    case 'rule':
      return `${got}expected ${[...new Set(problems.flatMap((other) => (other.kind === 'rule' ? other.expected : [])))].join(' and ')}`;
  }
}

function describeStray(key: string, known: readonly string[]): string {
  const [guess] = nearest(key, known, 1);
  if (guess !== undefined && guess !== key) return `unknown field; did you mean ${JSON.stringify(guess)}?`;
  return known.length ? `unknown field; the fields here are ${list(known)}` : 'unknown field; there are no fields here';
}

/** Objects and arrays are never quoted: a secret may be anywhere inside. */
function show(value: Json, quoted: boolean): string {
  const type = typeOf(value);
  if (Array.isArray(value)) return `an array of ${value.length}`;
  if (!quoted || typeof value === 'object') return A_TYPE[type];
  return typeof value === 'string'
    ? JSON.stringify(clip(value, MAX_SHOWN))
    : `${typeof value === 'number' ? 'the number ' : ''}${value}`;
}

function alternatives(types: readonly JsonType[], values: readonly Json[]): string {
  const members = values.length ? [`${values.length > 1 ? 'one of ' : ''}${list(values)}`] : [];
  return [...members, ...types.map((type) => A_TYPE[type])].join(' or ');
}

function list(values: readonly Json[]): string {
  const shown = values.slice(0, MAX_LISTED).map((value) => clip(JSON.stringify(value), MAX_SHOWN));
  return shown.join(', ') + (values.length > MAX_LISTED ? ` and ${values.length - MAX_LISTED} more` : '');
}
