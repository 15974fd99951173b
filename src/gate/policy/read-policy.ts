import { isObject } from '../../schema/json.ts';
import { refuseUnknownFields } from '../../schema/unknown-fields.ts';
import { millisecondsOf } from '../time.ts';
import { patternsOf } from './tool-patterns.ts';
import { type Limit, type NamedLimit, type NamedRule, type Rule, USES } from './types.ts';

const RULE_FIELDS = [
  'name',
  'description',
  'tools',
  'action',
  'callers',
  'when',
  'uses',
  'reason',
  'approver',
  'expiresIn',
];
const LIMIT_FIELDS = ['name', 'description', 'tools', 'max', 'every', 'concurrent', 'per'];

function checkCommon(value: Rule | Limit, known: readonly string[], what: string): void {
  if (!isObject(value)) throw new TypeError(`${what} must be an object.`);
  refuseUnknownFields(value, known, what);
  for (const field of ['name', 'description', 'reason']) {
    if (!['string', 'undefined'].includes(typeof value[field]))
      throw new TypeError(`${what}: \`${field}\` must be text.`);
  }
  const patterns = patternsOf(value.tools);
  if (!Array.isArray(patterns) || patterns.length === 0 || patterns.some((each) => typeof each !== 'string')) {
    throw new TypeError(`${what} needs \`tools\`: a name, a glob such as '*', or a list of them.`);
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
    for (const field of ['callers', 'when'] as const) {
      if (!['function', 'undefined'].includes(typeof rule[field])) {
        throw new TypeError(`${what}: \`${field}\` must be a function.`);
      }
    }
    const { uses = [] } = rule;
    if (!Array.isArray(uses) || !uses.every((use) => USES.includes(use))) {
      throw new TypeError(`${what}: \`uses\` must be a list of 'history', 'writes' or both.`);
    }
    const approvers = rule.approver === undefined ? ['caller'] : [rule.approver].flat();
    if (approvers.length === 0 || approvers.some((each) => each !== 'caller' && typeof each !== 'function')) {
      throw new TypeError(`${what}: \`approver\` must be 'caller', a function, or a list of them.`);
    }
    if (rule.action !== 'ask' && (rule.approver || rule.expiresIn !== undefined)) {
      throw new TypeError(`${what}: \`approver\` and \`expiresIn\` work only with action: 'ask'.`);
    }
    return name;
  });
}

/** Checks the limits, and gives each a name of its own, under which its counters are stored. */
export function readLimits(limits: readonly Limit[]): readonly NamedLimit[] {
  return named(limits, (limit, index) => {
    const what = `Limit "${limit?.name ?? `limits[${index}]`}"`;
    checkCommon(limit, LIMIT_FIELDS, what);
    const { max, every, concurrent, per = 'caller' } = limit;
    if ((max === undefined) !== (every === undefined) || (max ?? concurrent) === undefined) {
      throw new TypeError(`${what} needs \`max\` with \`every\`, or \`concurrent\`.`);
    }
    if (![max ?? 1, concurrent ?? 1].every((count) => Number.isInteger(count) && count > 0)) {
      throw new TypeError(`${what}: \`max\` and \`concurrent\` are whole numbers above 0. To forbid a tool, deny it.`);
    }
    if (every !== undefined) millisecondsOf(every, `${what}: \`every\``);
    if (per !== 'caller' && per !== 'all' && typeof per !== 'function') {
      throw new TypeError(`${what}: \`per\` must be 'caller', 'all' or a function of the caller.`);
    }
    const window = typeof every === 'number' ? `${every}ms` : every;
    const terms = [max && `${max} every ${window}`, concurrent && `${concurrent} at once`].filter(Boolean);
    return limit.name ?? `${patternsOf(limit.tools).join(', ')}: ${terms.join(', ')}`;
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
