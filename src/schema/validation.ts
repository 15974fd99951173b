import { flatten, listedFor, namedKeys } from './applicable.ts';
import { breaks } from './bounds.ts';
import { closestBranch, type Failure } from './closest-branch.ts';
import { TooCostly } from './errors.ts';
import { equal, isObject, type Json, type JsonObject, typeOf } from './json.ts';
import { NONE, type Node, type Union } from './node.ts';
import { addProblems, MAX_PROBLEMS, type Problem } from './problem.ts';
import { clip, containsRule, notRule, oneOfRule, propertyNamesRule } from './rule-text.ts';
import { allowsType } from './type-names.ts';

type Problems = readonly Problem[];

/** The keys or indexes that some keyword has dealt with, for `unevaluatedProperties` and `unevaluatedItems`. */
type Evaluated = Set<string | number>;

const MAX_QUOTED_KEYS = 200;
const STEPS_BEFORE_MEMO = 500;
const FREE_STEPS = 100_000;
const STEPS_PER_CHARACTER = 50;

/** Checks one value, and its parts, against nodes. Throws `TooCostly` rather than work out of proportion to the value. */
export class Validation {
  readonly #whole: Json;
  #steps = 0;
  #maxSteps = FREE_STEPS;
  #memo?: Map<Node, Map<Json, Problems>>;
  #scopes: readonly Map<string, Node>[] = NONE;

  constructor(whole: Json) {
    this.#whole = whole;
  }

  countStep(): void {
    if (++this.#steps <= this.#maxSteps) return;
    if (this.#maxSteps > FREE_STEPS) throw new TooCostly();
    this.#maxSteps += STEPS_PER_CHARACTER * JSON.stringify(this.#whole).length;
  }

  fits(node: Node, value: Json): boolean {
    return this.check(node, value).length === 0;
  }

  check(node: Node, value: Json, evaluated?: Evaluated): Problems {
    this.countStep();
    const type = typeOf(value);
    if ((node.types && !allowsType(node.types, type)) || (node.values && !isAmong(node.values, value))) {
      return [{ kind: 'mismatch', path: NONE, got: value, ...expectation(node) }];
    }
    let problems: Problems = NONE;
    for (const bound of node.bounds)
      if (breaks(bound, value, type, this)) problems = addProblems(problems, ruleProblem(value, bound.text));
    if (!node.delegates && type !== 'object' && type !== 'array') return problems;

    const scopes = this.#scopes;
    if (node.anchors && !scopes.includes(node.anchors)) this.#scopes = [...scopes, node.anchors];
    const leftover =
      type === 'object' ? node.unevaluatedProperties : type === 'array' ? node.unevaluatedItems : undefined;
    const evaluatedHere = leftover ? new Set<string | number>() : evaluated;
    if (Array.isArray(value)) problems = addProblems(problems, this.#items(node, value, evaluatedHere));
    else if (isObject(value)) problems = addProblems(problems, this.#properties(node, value, evaluatedHere));
    if (node.delegates) problems = addProblems(problems, this.#delegates(node, value, evaluatedHere));
    if (leftover) {
      for (const step of Array.isArray(value) ? value.keys() : Object.keys(value as JsonObject)) {
        if (!evaluatedHere?.has(step)) problems = addProblems(problems, this.#extra(leftover, node, value, step), step);
        evaluated?.add(step);
      }
    }
    this.#scopes = scopes;
    return problems;
  }

  /** The branches that the value fits or, failing that, comes closest to. */
  match(union: Union, value: Json, evaluated?: Evaluated): { branches: Node[]; problems: Problems } {
    const branches: Node[] = [];
    const failures: Failure[] = [];
    for (const branch of union.branches) {
      const problems = this.#attempt(branch, value, evaluated);
      if (problems.length) failures.push({ branch, problems });
      else branches.push(branch);
    }
    if (!branches.length) {
      const closest = closestBranch(failures, value);
      if (evaluated) for (const branch of closest.branches) this.check(branch, value, evaluated);
      return closest;
    }
    return {
      branches,
      problems: union.keyword === 'oneOf' && branches.length > 1 ? ruleProblem(value, oneOfRule(union)) : NONE,
    };
  }

  #properties(node: Node, object: JsonObject, evaluated?: Evaluated): Problems {
    let problems: Problems = NONE;
    for (const key of Object.keys(object)) {
      const value = object[key] as Json;
      const listed = listedFor(node, key);
      for (const schema of listed) {
        const found = this.check(schema, value);
        if (found.length) problems = addProblems(problems, markOptional(found, node, key), key);
      }
      if (!listed.length && node.additionalProperties) {
        problems = addProblems(problems, this.#extra(node.additionalProperties, node, object, key), key);
      }
      if (listed.length || node.additionalProperties) evaluated?.add(key);
      if (problems.length >= MAX_PROBLEMS) return problems;
    }
    if (node.propertyNames) problems = addProblems(problems, this.#keys(node.propertyNames, object));
    for (const key of node.required)
      if (!Object.hasOwn(object, key)) problems = addProblems(problems, missing(node, key));
    for (const [because, keys] of node.dependentRequired) {
      if (!Object.hasOwn(object, because)) continue;
      for (const key of keys)
        if (!Object.hasOwn(object, key)) problems = addProblems(problems, missing(node, key, because));
    }
    return problems;
  }

  /** A wrong key is a fault of the object: on the wire it may be no key, but a string in a list of pairs. */
  #keys(names: Node, object: JsonObject): Problems {
    const wrong = Object.keys(object).filter((key) => !this.fits(names, key));
    if (!wrong.length) return NONE;
    const quoted = clip(wrong.map((key) => JSON.stringify(key)).join(' or '), MAX_QUOTED_KEYS);
    return [{ kind: 'rule', path: NONE, expected: `${propertyNamesRule(names)}, but not ${quoted}` }];
  }

  #items(node: Node, items: Json[], evaluated?: Evaluated): Problems {
    let problems: Problems = NONE;
    let contained = 0;
    for (let i = 0; i < items.length && problems.length < MAX_PROBLEMS; i++) {
      const schema = node.prefixItems[i] ?? node.items;
      if (schema) problems = addProblems(problems, this.check(schema, items[i] as Json), i);
      const isContained = node.contains && this.fits(node.contains.node, items[i] as Json);
      if (isContained) contained++;
      if (schema || isContained) evaluated?.add(i);
    }
    if (!node.contains || (contained >= node.contains.min && contained <= node.contains.max)) return problems;
    return addProblems(problems, ruleProblem(items, containsRule(node.contains)));
  }

  /** A part of `container` that `owner` doesn't list. */
  #extra(schema: Node, owner: Node, container: Json, step: string | number): Problems {
    if (typeof step === 'number' || !schema.allowsNothing)
      return this.check(schema, (container as JsonObject)[step] as Json);
    const known = namedKeys(schema === owner.additionalProperties ? [owner] : flatten([owner]));
    return [
      { kind: 'stray', path: NONE, known: [...known, ...owner.patternProperties.map(([{ source }]) => `/${source}/`)] },
    ];
  }

  #delegates(node: Node, value: Json, evaluated?: Evaluated): Problems {
    let problems = node.ref ? this.#referred(node.ref, value, evaluated) : NONE;
    const also = (schema: Node | undefined) => {
      if (schema) problems = addProblems(problems, this.check(schema, value, evaluated));
    };
    if (node.dynamicRef) {
      const { anchor, fallback } = node.dynamicRef;
      also(this.#scopes.find((anchors) => anchors.has(anchor))?.get(anchor) ?? fallback);
    }
    node.allOf.forEach(also);
    for (const union of node.unions) problems = addProblems(problems, this.match(union, value, evaluated).problems);
    if (node.if) also(this.#attempt(node.if, value, evaluated).length ? node.else : node.then);
    for (const [key, schema] of node.dependentSchemas) if (isObject(value) && Object.hasOwn(value, key)) also(schema);
    if (node.not && this.fits(node.not, value)) problems = addProblems(problems, ruleProblem(value, notRule(node.not)));
    return problems;
  }

  /** Only references let a node be reached in many ways, so their results are cached to avoid exponential work. */
  #referred(node: Node, value: Json, evaluated?: Evaluated): Problems {
    if (this.#steps < STEPS_BEFORE_MEMO || evaluated || this.#scopes.length) return this.check(node, value, evaluated);
    this.#memo ??= new Map();
    const results = this.#memo.get(node) ?? new Map<Json, Problems>();
    const problems = results.get(value) ?? this.check(node, value);
    this.#memo.set(node, results.set(value, problems));
    return problems;
  }

  /** A check whose evaluated keys count only if it passes. */
  #attempt(node: Node, value: Json, evaluated?: Evaluated): Problems {
    const evaluatedHere = evaluated && new Set<string | number>();
    const problems = this.check(node, value, evaluatedHere);
    if (evaluatedHere && !problems.length) for (const step of evaluatedHere) evaluated.add(step);
    return problems;
  }
}

export function isAmong(values: readonly Json[], value: Json): boolean {
  return typeof value === 'object' ? values.some((member) => equal(member, value)) : values.includes(value);
}

function ruleProblem(got: Json, expected: string): Problems {
  return [{ kind: 'rule', path: NONE, got, expected }];
}

function expectation(node: Node) {
  return { types: node.values ? NONE : (node.types ?? NONE), values: node.values ?? NONE };
}

function missing(owner: Node, key: string, because?: string): Problems {
  const typedIn = (nodes: readonly Node[]) => flatten(nodes).find((node) => node.types || node.values);
  const group = flatten(listedFor(owner, key));
  const typed = typedIn(group);
  const branches = typed ? [typed] : (group.find((node) => node.unions.length)?.unions[0]?.branches ?? NONE);
  const known = branches.flatMap((branch) => typedIn([branch]) ?? NONE);
  const expected = known.length === branches.length ? known.map(expectation) : [];
  const types = [...new Set(expected.flatMap(({ types }) => types))];
  return [{ kind: 'missing', path: [key], because, types, values: expected.flatMap(({ values }) => values) }];
}

function markOptional(problems: Problems, owner: Node, key: string): Problems {
  if (!owner.properties?.has(key) || owner.required.includes(key)) return problems;
  return problems.map((problem) =>
    problem.kind === 'mismatch' && !problem.path.length ? { ...problem, optional: true } : problem,
  );
}
