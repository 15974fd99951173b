// What each API would refuse as written. This file turns the compiler's notes into findings.
import { type Dialect, dialects } from '../../dialect/dialect.ts';
import type { Api } from '../../dialect/entry.ts';
import { SchemaError } from '../../schema/errors.ts';
import { compileTools, type Note } from '../../toolbox/compile-tools.ts';
import { planStrictness } from '../../toolbox/plan-strictness.ts';
import { groupBy } from '../group-by.ts';
import { inSchema, type LintedTool, listed, type Problem } from './finding.ts';

const FIX_FOR_REWRITE: Partial<Record<Note['code'], string>> = {
  renamed: 'Use only letters, digits, _ and -, and at most 64 of them.',
  'json-text': 'Give the value a type and, if it is an object, properties.',
  'left-open': 'Make the schema flatter, or drop the recursion.',
  'map-as-pairs': 'List the keys as properties, if they are known.',
  'tuple-as-object': 'Use an object with named fields.',
  'null-spelled': 'Make the field either optional or nullable.',
  'one-of': 'Use anyOf.',
  tagged: 'Give each branch a property with a value of its own.',
  wrapped: 'Make the root one object, with the union in a property.',
  merged: 'Write the parts of allOf as one schema.',
  inlined: 'Write the definition out in place.',
  described: 'None needed, unless you send the schema without toolcrib.',
};

const ZOD_FIXES: Partial<Record<Note['code'], string>> = {
  'json-text': 'Give the value a type, such as a z.object() that lists its keys.',
  'map-as-pairs': 'Use z.object() in place of z.record(), if the keys are known.',
  'null-spelled': 'Use either .optional() or .nullable().',
  'one-of': 'Use z.union().',
  merged: 'Use .extend() in place of an intersection.',
  closed: 'Use z.strictObject() to say so yourself.',
};

type ApiProblem = Problem & { apis: readonly Api[] };

/** Checks a usable tool by itself, because whether several fit in one request depends on the request. */
export function apiCheck(apis: readonly Api[], overrides?: Partial<Dialect>): (linted: LintedTool) => Problem[] {
  const alike = groupBy(apis, (api) => JSON.stringify({ ...dialects[api], maxTools: undefined }));
  const families = [...alike.values()].map((family) => ({ family, dialect: { ...dialects[family[0]], ...overrides } }));
  return (linted) =>
    mergeAcrossApis(families.flatMap(({ family, dialect }) => problemsForDialect(linted, family, dialect)));
}

/** Whether one request can take this many tools. */
export function checkCount(length: number, apis: readonly Api[], overrides?: Partial<Dialect>): Problem[] {
  return mergeAcrossApis(apis.flatMap((api) => tooMany(length, api, { ...dialects[api], ...overrides })));
}

/** A problem that several APIs share is reported once. */
function mergeAcrossApis(problems: readonly ApiProblem[]): Problem[] {
  return [...groupBy(problems, ({ rule, pointer, reason }) => `${rule} ${pointer} ${reason}`).values()].map((same) => {
    const [{ rule, pointer, reason, fix, zodFix }] = same;
    const names = new Set(same.flatMap((problem) => problem.apis));
    return { rule, pointer, reason: `For ${[...names].join(', ')}: ${reason}`, fix, zodFix };
  });
}

function tooMany(length: number, api: Api, { maxTools, requestLimits, strict }: Dialect): ApiProblem[] {
  const fix = 'Offer fewer tools, or create the toolbox with deferred: true.';
  const past = (most: number | undefined, what: string): ApiProblem[] =>
    most && length > most
      ? [
          {
            rule: 'too-many-tools',
            pointer: '',
            reason: `A request takes ${most} ${what}, and there are ${length}.`,
            fix,
            apis: [api],
          },
        ]
      : [];
  return [...past(maxTools, 'tools'), ...past(strict ? requestLimits?.tools : undefined, 'strict tools')];
}

function problemsForDialect(linted: LintedTool, apis: readonly [Api, ...Api[]], dialect: Dialect): ApiProblem[] {
  const { notes } = compileTools([linted.tool], apis[0], { dialect: { ...dialect, requestLimits: undefined } });
  return [...problemsFromNotes(linted, notes), ...overBudget(linted, dialect)].map((problem) => ({ ...problem, apis }));
}

function* problemsFromNotes({ tool, paths }: LintedTool, notes: readonly Note[]): Generator<Problem> {
  const kindOf = ({ code, message }: Note) => (code === 'described' || code === 'renamed' ? message : code);
  for (const group of groupBy(notes, kindOf).values()) {
    const [first] = group;
    const { code } = first;
    const where = listed([...new Set(group.flatMap(({ pointer }) => paths.get(pointer) ?? []))]);
    const problem = (rule: Problem['rule'], reason: string, fix: string): Problem => ({
      rule,
      pointer: inSchema(first),
      reason,
      fix,
      zodFix: ZOD_FIXES[code],
    });
    const rewrite = FIX_FOR_REWRITE[code];

    if (code === 'set-aside') yield problem('unusable', first.message, 'Simplify the schema.');
    else if (code === 'not-strict' && tool.strict !== false) yield notStrict(first.message);
    else if (code === 'optional-as-null') {
      const fix = 'Make it required, if the model can always give it. Otherwise nothing: null decodes to absent.';
      yield problem('optional-field', `Strict mode has no optional fields, so null is sent for none: ${where}.`, fix);
    } else if (code === 'closed') {
      const fix = 'Add "additionalProperties": false to say so yourself.';
      yield problem('open-object', `Strict mode will refuse unlisted keys in ${where || 'an object'}.`, fix);
    } else if (rewrite && code === 'renamed' && !first.pointer) {
      yield { ...problem('api-rewrite', first.message, rewrite), pointer: '/name' };
    } else if (rewrite) {
      yield problem('api-rewrite', `${first.message}${where && ` (${where})`}`, rewrite);
    }
  }
}

function notStrict(reason: string): Problem {
  const fix = 'Split or simplify the tool, or set strict: false to accept this.';
  return { rule: 'not-strict', pointer: '/inputSchema', reason, fix };
}

/** A tool that would use up more than a whole request's allowance. */
function* overBudget({ tool, fields }: LintedTool, dialect: Dialect): Generator<Problem> {
  const { requestLimits: limits } = dialect;
  if (!limits || tool.strict === false || fields.length <= Math.min(limits.optionals, limits.unions)) return;
  const choice = planStrictness([tool], dialect, {}).get(tool);
  if (!(choice instanceof SchemaError) && choice?.whyNotStrict) yield notStrict(choice.whyNotStrict);
}
