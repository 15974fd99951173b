import {
  combinableBranches,
  conditionalsOf,
  flatten,
  type Group,
  isStructural,
  possibleFor,
  possibleGroups,
  schemasFor,
  without,
} from './applicable.ts';
import { breaks } from './bounds.ts';
import { objectForm, type Parts } from './build-object.ts';
import { SchemaError } from './errors.ts';
import { addLimits, formed, wordsFrom } from './facets.ts';
import { type JsonType, pointerSteps, typeOf } from './json.ts';
import { closingNode, NONE, type Node, objectNode, type Union } from './node.ts';
import { anyOfRule, oneOfRule, type Rule } from './rule-text.ts';
import { type ArrayForm, type Definition, type Facets, resolve, type Shape } from './shape.ts';
import { allowsType } from './type-names.ts';
import { isAmong } from './validation.ts';

const MAX_SHAPES = 100_000;
/** Unions that hold together multiply. Past this many combinations, further ones are folded into one object. */
const MAX_COMBINATIONS = 64;

/** All that is known of one value. */
interface Knowledge {
  /** Nodes that apply to it, flattened. */
  facts: Group;
  /** Unions that apply to it, of which no branch is chosen yet. */
  unions: readonly Union[];
  /** Nodes that may apply to it. They add names, and take nothing away. */
  possible: readonly Node[];
  rules: readonly Rule[];
  /** How many shapes the unions chosen so far have made of it. */
  combinations: number;
}

const NOTHING_KNOWN: Knowledge = { facts: NONE, unions: NONE, possible: NONE, rules: NONE, combinations: 1 };

/** The root is never a reference, but `#` may refer to it: then it is `referred`. */
export function buildShape(rootGroup: Group, referred = false): Shape {
  try {
    return new ShapeBuilder().root(rootGroup, referred);
  } catch (error) {
    throw error instanceof RangeError ? tooComplex() : error;
  }
}

const tooComplex = () =>
  new SchemaError('', 'The references and unions of this schema expand too far. Simplify them, or split the tool.');

class ShapeBuilder implements Parts {
  readonly #definitions = new Map<string, Definition>();
  #count = 0;

  root(roots: Group, referred: boolean): Shape {
    const group = flatten(roots);
    const known = learn(NOTHING_KNOWN, group);
    const words = wordsFrom(group, '', known.facts[0]?.json ?? {});
    return referred && group.length === 1
      ? this.#define('Root', false, known, words, group).shape
      : this.#form(known, words);
  }

  shapeOf(roots: readonly Node[], possible: readonly Node[], pointer: string, outer = NOTHING_KNOWN): Shape {
    const [only] = roots;
    if (roots.length === 1 && only && !only.delegates && !possible.length && outer === NOTHING_KNOWN) {
      const alone = { facts: roots, unions: NONE, possible, rules: NONE, combinations: 1 };
      return this.#form(alone, wordsFrom(roots, only.pointer, only.json));
    }
    const group = flatten(roots);
    const known = learn(possible.length ? { ...outer, possible: without(possible, roots) } : outer, group);
    const written = (group.find((node) => node.asserts) ?? group[0])?.json ?? {};
    const place = roots[0]?.pointer ?? pointer;
    const direct = group.find((node) => node.ref)?.ref;
    const target = direct ?? possibleTarget(known);
    if (!target) return this.#form(known, wordsFrom(group, place, written));

    // Words beside a reference stay with it, so that the definition can be shared.
    const referred = flatten(group.flatMap((node) => node.ref ?? NONE));
    const beside = group.filter((node) => !referred.includes(node));
    const merged =
      !direct ||
      beside.some((node) => node.asserts || node.unions.length) ||
      outer.facts.length + outer.unions.length > 0;
    const name = pointerSteps(target.pointer).at(-1) ?? 'Root';
    const definition = this.#define(
      name,
      merged,
      known,
      wordsFrom(referred, merged ? place : target.pointer, written),
      referred,
    );
    return { ...wordsFrom(beside, place, roots[0]?.json ?? {}), kind: 'ref', definition };
  }

  #define(name: string, merged: boolean, known: Knowledge, words: Facets, referred: Group): Definition {
    const key = [referred, known.facts, known.unions, known.possible]
      .map((list) => list.map(({ id }) => id).sort())
      .join('|');
    let definition = this.#definitions.get(key);
    if (!definition) {
      // While it is being built, a definition that contains itself must not look empty.
      definition = { name, merged, shape: { ...words, kind: 'any' } };
      this.#definitions.set(key, definition);
      definition.shape = this.#form(known, words);
    }
    return definition;
  }

  #form(known: Knowledge, words: Facets): Shape {
    if (++this.#count > MAX_SHAPES) throw tooComplex();
    const { facts } = known;
    const types = commonTypes(facts);
    if (types?.length === 0) return { ...words, kind: 'never' };
    if (known.unions.length) return this.#union(known, words);
    if (facts.some((node) => node.dynamicRef)) return { ...words, kind: 'any' };
    if (facts.some((node) => node.values)) return enumOf(known, types, words);

    const bare = (): Facets => wordsFrom(NONE, words.pointer, words.written);
    if (types?.length === 1) return this.#typed(types[0] as JsonType, known, words);
    if (types)
      return unionOf(
        types.map((type) => this.#typed(type, known, bare())),
        'types',
        words,
      );

    const implied = impliedTypes(facts);
    if (!implied.length) return formed(limited(words, known), { kind: 'any' });
    const typed = implied.map((type) => this.#typed(type, known, bare()));
    return unionOf([...typed, { ...bare(), kind: 'any', except: implied }], 'untyped', words);
  }

  #typed(type: JsonType, known: Knowledge, words: Facets): Shape {
    const facets = limited(words, known, type);
    if (type !== 'object' && type !== 'array') return formed(facets, { kind: 'scalar', type });
    const maybe = possibleGroups([...known.possible, ...conditionalsOf(known.facts)]);
    return type === 'object'
      ? objectForm(known.facts, maybe, facets, this)
      : formed(facets, this.#array(known.facts, maybe, facets));
  }

  #array(facts: Group, maybe: readonly Group[], { pointer, bounds }: Facets): ArrayForm {
    const leftover =
      maybe.length || facts.some((node) => node.contains) ? [] : facts.flatMap((node) => node.unevaluatedItems ?? NONE);
    const itemAt = (i: number) => {
      const certain = schemasFor(facts, i);
      return this.shapeOf(certain.length ? certain : leftover, possibleFor(maybe, i), pointer);
    };
    const listed = Math.max(0, ...facts.map((node) => node.prefixItems.length));
    const most = Math.min(...bounds.filter(({ keyword }) => keyword === 'maxItems').map(({ limit }) => Number(limit)));
    const prefix: Shape[] = [];
    while (prefix.length < Math.min(listed, most)) {
      const item = itemAt(prefix.length);
      if (resolve(item).kind === 'never') return { kind: 'array', prefix, items: item };
      prefix.push(item);
    }
    const full = listed > 0 && most <= listed;
    return { kind: 'array', prefix, items: full ? { ...wordsFrom(NONE, pointer, {}), kind: 'never' } : itemAt(listed) };
  }

  #union(known: Knowledge, words: Facets): Shape {
    const [union, ...unions] = known.unions as [Union, ...Union[]];
    const combinations = known.combinations * union.branches.length;
    const folded = (branches: Node[]): Knowledge => ({
      ...known,
      unions,
      possible: [...new Set([...known.possible, ...branches])],
    });

    // "Give one of these keys" is a rule about one object, not a choice between shapes.
    const onlyRules =
      !union.branches.some(isStructural) && (commonTypes(known.facts) || impliedTypes(known.facts).length);
    if (onlyRules || (known.combinations > 1 && known.facts.length && combinations > MAX_COMBINATIONS)) {
      const text = union.keyword === 'oneOf' ? oneOfRule(union) : anyOfRule(union);
      return this.#form(
        { ...folded(union.branches), rules: [...known.rules, { keyword: union.keyword, text }] },
        words,
      );
    }
    const outer = { ...known, unions, combinations: known.facts.length || unions.length ? combinations : 1 };
    // Branches that forgot `type: "object"` each accept every other value too. One branch can say that for them all.
    const untyped = union.branches.filter((branch) => isUntypedObject([...known.facts, ...flatten([branch])]));
    const shared = untyped.length > 1 ? untyped : (NONE as readonly Node[]);
    const branches = union.branches.map((branch) =>
      this.shapeOf(shared.includes(branch) ? [branch, objectNode] : [branch], NONE, words.pointer, outer),
    );
    const together = combinableBranches(union);
    if (together.length) {
      const description = 'Several of the other forms at once.';
      const facets = { ...wordsFrom(NONE, words.pointer, {}), description };
      branches.push(this.#define('Combined', true, learn(folded(together), [closingNode]), facets, NONE).shape);
    }
    if (shared.length) branches.push({ ...wordsFrom(NONE, words.pointer, {}), kind: 'any', except: ['object'] });
    return unionOf(branches, union.keyword, words);
  }
}

function learn({ facts, unions, possible, rules, combinations }: Knowledge, group: Group): Knowledge {
  const newUnions = group
    .filter((node) => node.unions.length)
    .flatMap((node) => node.unions.filter((union) => !unions.includes(union)));
  const newFacts = group.filter((node) => node.asserts && !facts.includes(node));
  return { facts: [...facts, ...newFacts], unions: [...unions, ...newUnions], possible, rules, combinations };
}

/** A reference that only may apply can lead round in a circle too, so it needs a definition like any other. */
function possibleTarget({ facts, possible }: Knowledge): Node | undefined {
  if (!possible.length && !facts.some((node) => node.delegates)) return undefined;
  return possibleGroups([...possible, ...conditionalsOf(facts)])
    .flat()
    .find((node) => node.ref)?.ref;
}

function limited(words: Facets, { facts, rules }: Knowledge, type?: JsonType): Facets {
  if (type !== 'null') words.rules = rules;
  return addLimits(words, facts, type);
}

function commonTypes(facts: Group): readonly JsonType[] | undefined {
  let common: readonly JsonType[] | undefined;
  for (const { types } of facts) {
    const earlier = common;
    if (!types || !earlier) common ??= types;
    else
      common = [
        ...earlier.filter((type) => allowsType(types, type)),
        ...types.filter((type) => allowsType(earlier, type)),
      ];
  }
  return common && common.length > 1 ? [...new Set(common)] : common;
}

/** The types whose structure an untyped schema describes. */
function impliedTypes(facts: Group): JsonType[] {
  const object = facts.some(
    (node) => node.properties?.size || node.patternProperties.length || node.additionalProperties,
  );
  const array = facts.some((node) => node.items || node.prefixItems.length);
  return [...(object ? ['object' as const] : []), ...(array ? ['array' as const] : [])];
}

function isUntypedObject(facts: Group): boolean {
  return !facts.some((node) => node.types || node.values) && impliedTypes(facts).join() === 'object';
}

function enumOf(known: Knowledge, types: readonly JsonType[] | undefined, words: Facets): Shape {
  const { facts } = known;
  const [first, ...others] = facts.map((node) => node.values).filter((values) => values !== undefined);
  const values = [...new Set(first)].filter((value) => {
    const type = typeOf(value);
    const inBounds = !facts.some((node) => node.bounds.some((bound) => breaks(bound, value, type)));
    return (!types || allowsType(types, type)) && inBounds && others.every((members) => isAmong(members, value));
  });
  if (!values.length) return { ...words, kind: 'never' };
  // The members already keep the bounds.
  return formed(Object.assign(limited(words, known), { bounds: NONE }), { kind: 'enum', values, types });
}

function unionOf(candidates: Shape[], from: (Shape & { kind: 'union' })['from'], words: Facets): Shape {
  const branches = candidates.filter((branch) => resolve(branch).kind !== 'never');
  return formed(words, branches.length ? { kind: 'union', branches, from } : { kind: 'never' });
}
