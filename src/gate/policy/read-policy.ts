import { isObject } from '../../schema/json.ts';
import { refuseUnknownFields } from '../../schema/unknown-fields.ts';
import { millisecondsOf } from '../time.ts';
import { patternsOf } from './tool-patterns.ts';
import {
  type Asking,
  type Injection,
  type Limit,
  type NamedInjection,
  type NamedLimit,
  type NamedRule,
  type Rule,
  USES,
} from './types.ts';

const COMMON_FIELDS = ['name', 'description', 'tools'];
const ASKING_FIELDS = ['approver', 'approvals', 'expiresIn'] as const;
const RULE_FIELDS = [...COMMON_FIELDS, 'action', 'callers', 'when', 'uses', 'reason', ...ASKING_FIELDS];
const LIMIT_FIELDS = [...COMMON_FIELDS, 'sum', 'max', 'every', 'concurrent', 'per', 'uses', 'else', ...ASKING_FIELDS];

const isCount = (value: number) => Number.isInteger(value) && value > 0;

function checkCommon(value: Rule | Limit | Injection, known: readonly string[], what: string): void {
  if (!isObject(value)) throw new TypeError(`${what} must be an object.`);
  const { position, ...fields } = value as Record<string, unknown>;
  refuseUnknownFields(fields, known, what);
  for (const field of ['name', 'description', 'reason']) {
    if (!['string', 'undefined'].includes(typeof fields[field]))
      throw new TypeError(`${what}: \`${field}\` must be text.`);
  }
  for (const field of ['callers', 'when', 'sum']) {
    if (!['function', 'undefined'].includes(typeof fields[field]))
      throw new TypeError(`${what}: \`${field}\` must be a function.`);
  }
  const patterns = patternsOf(value.tools);
  if (!Array.isArray(patterns) || patterns.length === 0 || patterns.some((each) => typeof each !== 'string')) {
    throw new TypeError(`${what} needs \`tools\`: a name, a glob such as '*', or a list of them.`);
  }
  const { uses = [] } = fields;
  if (!Array.isArray(uses) || !uses.every((use) => USES.includes(use))) {
    throw new TypeError(`${what}: \`uses\` must be a list of 'history', 'writes' or both.`);
  }
}

/** `missing` is what it would take for the item to ask, if it does not. */
export function checkAsking(item: Asking, what: string, missing: string | false): void {
  const { approver, approvals = 1 } = item;
  const tests = approver === undefined ? undefined : [approver].flat();
  if (tests && (tests.length === 0 || tests.some((each) => each !== 'caller' && typeof each !== 'function'))) {
    throw new TypeError(`${what}: \`approver\` must be 'caller', a function, or a list of them.`);
  }
  if (missing && ASKING_FIELDS.some((field) => item[field] !== undefined)) {
    throw new TypeError(`${what}: \`approver\`, \`approvals\` and \`expiresIn\` work only with ${missing}.`);
  }
  if (!isCount(approvals)) throw new TypeError(`${what}: \`approvals\` is a whole number above 0.`);
  if (approvals > 1 && tests?.every((test) => test === 'caller')) {
    throw new TypeError(`${what} needs ${approvals} people, and accepts only the caller. Add to \`approver\`.`);
  }
}

/** Checks the rules, and gives each a name of its own. */
export function readRules(rules: readonly Rule[]): readonly NamedRule[] {
  return named(rules, (rule, index) => {
    const name = rule?.name ?? `rules[${index}]`;
    const what = `Rule "${name}"`;
    checkCommon(rule, RULE_FIELDS, what);
    if (!['allow', 'ask', 'deny'].includes(rule.action)) {
      throw new TypeError(`${what} needs an \`action\`: 'allow', 'ask' or 'deny'.`);
    }
    checkAsking(rule, what, rule.action !== 'ask' && "action: 'ask'");
    return name;
  });
}

/** Checks the limits, and gives each a name of its own, under which its counters are stored. */
export function readLimits(limits: readonly Limit[]): readonly NamedLimit[] {
  const budgets = new Set<string>();
  return named(limits, (limit, index) => {
    const what = `Limit "${limit?.name ?? `limits[${index}]`}"`;
    checkCommon(limit, LIMIT_FIELDS, what);
    const { sum, max, every, concurrent, per = 'caller' } = limit;
    if ((max === undefined) !== (every === undefined) || (max ?? (sum ? undefined : concurrent)) === undefined) {
      throw new TypeError(`${what} needs \`max\` with \`every\`${sum ? '' : ', or `concurrent`'}.`);
    }
    if (sum && !(Number.isFinite(max) && (max ?? 0) > 0)) throw new TypeError(`${what}: \`max\` is a number above 0.`);
    if (![sum ? 1 : (max ?? 1), concurrent ?? 1].every(isCount)) {
      throw new TypeError(`${what}: \`max\` and \`concurrent\` are whole numbers above 0. To forbid a tool, deny it.`);
    }
    if (every !== undefined) millisecondsOf(every, `${what}: \`every\``);
    if (typeof per !== 'function' && !['caller', 'all', 'conversation'].includes(per)) {
      throw new TypeError(`${what}: \`per\` must be 'caller', 'all', 'conversation' or a function.`);
    }
    if (![undefined, 'ask'].includes(limit.else)) throw new TypeError(`${what}: \`else\` can only be 'ask'.`);
    checkAsking(limit, what, !limit.else && "else: 'ask'");
    const name = limit.name ?? defaultNameOf(limit);
    // Numbered by their order, one would get the other's use when the list changes.
    if (sum && budgets.has(name))
      throw new TypeError(`Two budgets are named "${name}". Give each a \`name\` of its own.`);
    if (sum) budgets.add(name);
    return name;
  });
}

/** A budget's name leaves out how much it allows, so that its use is kept when that changes. */
function defaultNameOf({ tools, sum, max, every, concurrent, per = 'caller' }: Limit): string {
  const window = typeof every === 'number' ? `${every}ms` : every;
  const holder = per === 'caller' ? '' : per === 'all' ? ' for all' : ` per ${per === 'conversation' ? per : 'group'}`;
  const terms = sum
    ? [`total every ${window}${holder}`]
    : [max && `${max} every ${window}`, concurrent && `${concurrent} at once`];
  return `${patternsOf(tools).join(', ')}: ${terms.filter(Boolean).join(', ')}`;
}

export function readInjections(injections: readonly Injection[]): readonly NamedInjection[] {
  return named(injections, (injection, index) => {
    const name = injection?.name ?? `inject[${index}]`;
    const what = `Injection "${name}"`;
    checkCommon(injection, [...COMMON_FIELDS, 'args'], what);
    if (!isObject(injection.args) || Object.values(injection.args).some((each) => typeof each !== 'function')) {
      throw new TypeError(
        `${what} needs \`args\`, with a function for each, such as { account: ({ caller }) => caller.account }.`,
      );
    }
    return name;
  });
}

function named<T>(items: readonly T[], nameOf: (item: T, index: number) => string): readonly (T & { name: string })[] {
  const uses = new Map<string, number>();
  return Object.freeze(
    items.map((item, index) => {
      const name = nameOf(item, index);
      const use = (uses.get(name) ?? 0) + 1;
      uses.set(name, use);
      return Object.freeze({ ...item, name: use === 1 ? name : `${name} (${use})` });
    }),
  );
}
