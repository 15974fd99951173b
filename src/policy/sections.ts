// A file has the fields of code, with an expression wherever code has a function. Each section says where those are.

import { readInjections, readLimits, readRules } from '../gate/policy/read-policy.ts';
import {
  type Injection,
  type Label,
  type Limit,
  type PolicyParts,
  type Rule,
  type ToolPattern,
  USES,
} from '../gate/policy/types.ts';
import { readLabels } from '../gate/provenance/labels.ts';
import type { Json, JsonObject, Path } from '../schema/json.ts';
import type { Caller } from '../tool/tool.ts';
import { nodesIn, treeOf } from './expression/tree.ts';
import { typeWith } from './expression/types.ts';
import { declaredType, type Expression, type Expressions, type Purpose } from './expressions.ts';
import type { Source } from './source.ts';

/** One item of a list in the file. */
interface Item {
  fields: JsonObject;
  /** The expression at a path within the item. */
  expression(path: Path, names: Purpose['names'], gives: Purpose['gives']): Expression;
}

const BEFORE_RULES = ['tool', 'args', 'caller', 'now'];
const CALL = [...BEFORE_RULES, ...USES, 'origins'];

const bool = () => typeWith('bool');

/** To add a section, give it a field here and in `schema.ts`. */
export function readSections(source: Source, expressions: Expressions): PolicyParts {
  const sections = source.value as JsonObject;
  const itemAt = (at: Path, fields: JsonObject, tools: ToolPattern): Item => ({
    fields,
    expression: (path, names, gives) => expressions.read([...at, ...path], { tools, names, gives }),
  });

  function checked<T extends object>(at: Path, item: T, check: () => unknown): T {
    try {
      check();
    } catch (error) {
      throw source.errorAt(at, (error as Error).message);
    }
    return { ...item, position: source.positionOf(at) };
  }

  function list<T extends object>(section: string, read: (item: Item) => T, check: (items: T[]) => unknown): T[] {
    return ((sections[section] ?? []) as JsonObject[]).map((fields, index) => {
      const item = read(itemAt([section, index], fields, fields.tools as ToolPattern));
      return checked([section, index], item, () => check([{ name: `${section}[${index}]`, ...item }]));
    });
  }

  const labels = Object.entries((sections.provenance ?? {}) as Record<string, JsonObject>).map(([tool, fields]) => {
    const label = labelOf(itemAt(['provenance', tool], fields, tool));
    return [tool, checked(['provenance', tool], label, () => readLabels({ [tool]: label }))];
  });

  return {
    inject: list('inject', injectionOf, readInjections),
    rules: list('rules', ruleOf, readRules),
    limits: list('limits', limitOf, readLimits),
    provenance: Object.fromEntries(labels),
  };
}

function injectionOf({ fields, expression }: Item): Injection {
  const read = (key: string) => [key, expression(['args', key], BEFORE_RULES, (args) => declaredType(args, key))];
  return { ...fields, args: Object.fromEntries(Object.keys(fields.args as JsonObject).map(read)) } as Injection;
}

function ruleOf(item: Item): Rule {
  const { fields, expression } = item;
  const when = fields.when === undefined ? undefined : expression(['when'], CALL, bool);
  const forCaller = fields.callers === undefined ? undefined : expression(['callers'], ['caller'], bool);
  const callers = forCaller && Object.assign((caller: Caller) => forCaller({ caller }), forCaller);
  return withUses({ ...fields, when, callers, approver: approverOf(item) }) as Rule;
}

function limitOf(item: Item): Limit {
  const { fields, expression } = item;
  const sum = fields.sum === undefined ? undefined : expression(['sum'], CALL, () => typeWith('number'));
  const isNamed = [undefined, 'caller', 'all', 'conversation'].includes(fields.per as string);
  const holder = isNamed ? undefined : expression(['per'], CALL, () => typeWith('string', 'number'));
  const per = holder ? Object.assign((_: Caller, call: never) => holder(call), holder) : fields.per;
  return withUses({ ...fields, sum, per, approver: approverOf(item) }) as Limit;
}

function labelOf(item: Item): Label {
  const approver = approverOf(item, [...BEFORE_RULES, 'origins']);
  return { ...item.fields, ...(approver && { approver }) } as Label;
}

function approverOf({ fields: { approver }, expression }: Item, names = CALL) {
  const read = (test: Json, ...place: number[]) =>
    test === 'caller' ? test : expression(['approver', ...place], [...names, 'by'], bool);
  return Array.isArray(approver)
    ? approver.map((test, place) => read(test, place))
    : approver === undefined
      ? undefined
      : read(approver);
}

/** Adds the parts of the conversation that the item's expressions read, and drops the fields that it does not have. */
function withUses(item: Record<string, unknown>): object {
  const trees = Object.values(item)
    .flat()
    .flatMap((value) => treeOf(value) ?? []);
  const names = trees.flatMap(nodesIn).flatMap((node) => (node.kind === 'name' ? node.name : []));
  const uses = USES.filter((use) => names.includes(use) || (item.uses as string[] | undefined)?.includes(use));
  const fields = Object.entries({ ...item, uses: uses.length > 0 ? uses : undefined });
  return Object.fromEntries(fields.filter(([, value]) => value !== undefined));
}
