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
import { objectForm, type PartBuilder } from './build-object.ts';
import { SchemaError } from './errors.ts';
import { type JsonType, pointerSteps, typeOf } from './json.ts';
import { closingNode, NONE, type Node, objectNode, type Union } from './node.ts';
import { anyOfRule, oneOfRule, type Rule } from './rule-text.ts';
import { type ArrayForm, type Definition, resolve, type Shape, type ShapeInfo } from './shape.ts';
import { addLimits, infoFrom, toShape } from './shape-info.ts';
import { allowsType } from './type-names.ts';
import { isAmong } from './validation.ts';

const MAX_SHAPES = 100_000;
/** Unions on the same value multiply. Past this many combinations, further ones are merged into one object. */
const MAX_COMBINATIONS = 64;

/** The schemas that constrain one value. */
interface Constraints {
  /** Nodes that apply to it, flattened. */
  applying: Group;
  /** Unions that apply to it, of which no branch is chosen yet. */
  unions: readonly Union[];
  /** Nodes that may apply to it. They can add property names, but never rule a value out. */
  possible: readonly Node[];
  rules: readonly Rule[];
  /** How many shapes the unions chosen so far have made of it. */
  combinations: number;
}

const NO_CONSTRAINTS: Constraints = { applying: NONE, unions: NONE, possible: NONE, rules: NONE, combinations: 1 };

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

class ShapeBuilder implements PartBuilder {
  readonly #definitions = new Map<string, Definition>();
  #count = 0;

  root(roots: Group, referred: boolean): Shape {
    const only = roots[0];
    if (roots.length === 1 && only?.asserts && !only.delegates && !referred) return this.#alone(only, roots);
    const group = flatten(roots);
    const known = withNodes(NO_CONSTRAINTS, group);
    const info = infoFrom(group, '', known.applying[0]?.json ?? {});
    return referred && group.length === 1
      ? this.#define('Root', false, known, info, group).shape
      : this.#form(known, info);
  }

  shapeOf(roots: readonly Node[], possible: readonly Node[], pointer: string, outer = NO_CONSTRAINTS): Shape {
    const only = roots[0];
    if (roots.length === 1 && only && !only.delegates && !possible.length && outer === NO_CONSTRAINTS) {
      return this.#alone(only, roots);
    }
    const group = flatten(roots);
    const known = withNodes(possible.length ? { ...outer, possible: without(possible, roots) } : outer, group);
    const written = (group.find((node) => node.asserts) ?? group[0])?.json ?? {};
    const place = roots[0]?.pointer ?? pointer;
    const direct = group.find((node) => node.ref)?.ref;
    const target = direct ?? possibleTarget(known);
    if (!target) return this.#form(known, infoFrom(group, place, written));

    // A description beside a reference stays with it, so that the definition can be shared.
    const referred = flatten(group.flatMap((node) => node.ref ?? NONE));
    const beside = group.filter((node) => !referred.includes(node));
    const merged =
      !direct ||
      beside.some((node) => node.asserts || node.unions.length) ||
      outer.applying.length + outer.unions.length > 0;
    const name = pointerSteps(target.pointer).at(-1) ?? 'Root';
    const definition = this.#define(
      name,
      merged,
      known,
      infoFrom(referred, merged ? place : target.pointer, written),
      referred,
    );
    return { ...infoFrom(beside, place, roots[0]?.json ?? {}), kind: 'ref', definition };
  }

  /** The usual case, in which there is nothing to combine. `group` holds just this node. */
  #alone(node: Node, group: Group): Shape {
    const known = { applying: group, unions: NONE, possible: NONE, rules: NONE, combinations: 1 };
    return this.#form(known, infoFrom(group, node.pointer, node.json));
  }

  #define(name: string, merged: boolean, known: Constraints, info: ShapeInfo, referred: Group): Definition {
    const key = [referred, known.applying, known.unions, known.possible]
      .map((list) => list.map(({ id }) => id).sort())
      .join('|');
    let definition = this.#definitions.get(key);
    if (!definition) {
      // While it is being built, a definition that contains itself must not look empty.
      definition = { name, merged, shape: { ...info, kind: 'any' } };
      this.#definitions.set(key, definition);
      definition.shape = this.#form(known, info);
    }
    return definition;
  }

  #form(known: Constraints, info: ShapeInfo): Shape {
    if (++this.#count > MAX_SHAPES) throw tooComplex();
    const { applying } = known;
    const types = commonTypes(applying);
    if (types?.length === 0) return { ...info, kind: 'never' };
    if (known.unions.length) return this.#union(known, info);
    if (applying.some((node) => node.dynamicRef)) return { ...info, kind: 'any' };
    if (applying.some((node) => node.values)) return enumOf(known, types, info);

    const bare = (): ShapeInfo => infoFrom(NONE, info.pointer, info.written);
    if (types?.length === 1) return this.#typed(types[0] as JsonType, known, info);
    if (types)
      return unionOf(
        types.map((type) => this.#typed(type, known, bare())),
        'types',
        info,
      );

    const implied = impliedTypes(applying);
    if (!implied.length) return toShape(withLimits(info, known), { kind: 'any' });
    const typed = implied.map((type) => this.#typed(type, known, bare()));
    return unionOf([...typed, { ...bare(), kind: 'any', except: implied }], 'untyped', info);
  }

  #typed(type: JsonType, known: Constraints, info: ShapeInfo): Shape {
    const limited = withLimits(info, known, type);
    if (type !== 'object' && type !== 'array') return toShape(limited, { kind: 'scalar', type });
    const maybe = possibleGroups([...known.possible, ...conditionalsOf(known.applying)]);
    return type === 'object'
      ? objectForm(known.applying, maybe, limited, this)
      : toShape(limited, this.#array(known.applying, maybe, limited));
  }

  #array(applying: Group, maybe: readonly Group[], { pointer, bounds }: ShapeInfo): ArrayForm {
    const leftover =
      maybe.length || applying.some((node) => node.contains)
        ? []
        : applying.flatMap((node) => node.unevaluatedItems ?? NONE);
    const itemAt = (i: number) => {
      const certain = schemasFor(applying, i);
      return this.shapeOf(certain.length ? certain : leftover, possibleFor(maybe, i), pointer);
    };
    const listed = Math.max(0, ...applying.map((node) => node.prefixItems.length));
    const most = Math.min(...bounds.filter(({ keyword }) => keyword === 'maxItems').map(({ limit }) => Number(limit)));
    const prefix: Shape[] = [];
    while (prefix.length < Math.min(listed, most)) {
      const item = itemAt(prefix.length);
      if (resolve(item).kind === 'never') return { kind: 'array', prefix, items: item };
      prefix.push(item);
    }
    const full = listed > 0 && most <= listed;
    return { kind: 'array', prefix, items: full ? { ...infoFrom(NONE, pointer, {}), kind: 'never' } : itemAt(listed) };
  }

  #union(known: Constraints, info: ShapeInfo): Shape {
    const [union, ...unions] = known.unions as [Union, ...Union[]];
    const combinations = known.combinations * union.branches.length;
    const asPossible = (branches: Node[]): Constraints => ({
      ...known,
      unions,
      possible: [...new Set([...known.possible, ...branches])],
    });

    // "Give one of these keys" is a rule about one object, not a choice between shapes.
    const onlyRules =
      !union.branches.some(isStructural) && (commonTypes(known.applying) || impliedTypes(known.applying).length);
    if (onlyRules || (known.combinations > 1 && known.applying.length && combinations > MAX_COMBINATIONS)) {
      const text = union.keyword === 'oneOf' ? oneOfRule(union) : anyOfRule(union);
      return this.#form(
        { ...asPossible(union.branches), rules: [...known.rules, { keyword: union.keyword, text }] },
        info,
      );
    }
    const outer = { ...known, unions, combinations: known.applying.length || unions.length ? combinations : 1 };
    // Branches that forgot `type: "object"` each accept every other value too. One branch can say that for them all.
    const untyped = union.branches.filter((branch) => isUntypedObject([...known.applying, ...flatten([branch])]));
    const shared = untyped.length > 1 ? untyped : (NONE as readonly Node[]);
    const branches = union.branches.map((branch) =>
      this.shapeOf(shared.includes(branch) ? [branch, objectNode] : [branch], NONE, info.pointer, outer),
    );
    const together = combinableBranches(union);
    if (together.length) {
      const description = 'Several of the other forms at once.';
      const combined = { ...infoFrom(NONE, info.pointer, {}), description };
      branches.push(
        this.#define('Combined', true, withNodes(asPossible(together), [closingNode]), combined, NONE).shape,
      );
    }
    if (shared.length) branches.push({ ...infoFrom(NONE, info.pointer, {}), kind: 'any', except: ['object'] });
    return unionOf(branches, union.keyword, info);
  }
}

function withNodes({ applying, unions, possible, rules, combinations }: Constraints, group: Group): Constraints {
  const newUnions = group
    .filter((node) => node.unions.length)
    .flatMap((node) => node.unions.filter((union) => !unions.includes(union)));
  const newFacts = group.filter((node) => node.asserts && !applying.includes(node));
  return { applying: [...applying, ...newFacts], unions: [...unions, ...newUnions], possible, rules, combinations };
}

/** A reference that only may apply can lead round in a circle too, so it needs a definition like any other. */
function possibleTarget({ applying, possible }: Constraints): Node | undefined {
  if (!possible.length && !applying.some((node) => node.delegates)) return undefined;
  return possibleGroups([...possible, ...conditionalsOf(applying)])
    .flat()
    .find((node) => node.ref)?.ref;
}

function withLimits(info: ShapeInfo, { applying, rules }: Constraints, type?: JsonType): ShapeInfo {
  if (type !== 'null') info.rules = rules;
  return addLimits(info, applying, type);
}

function commonTypes(applying: Group): readonly JsonType[] | undefined {
  let common: readonly JsonType[] | undefined;
  for (const { types } of applying) {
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
function impliedTypes(applying: Group): JsonType[] {
  const object = applying.some(
    (node) => node.properties?.size || node.patternProperties.length || node.additionalProperties,
  );
  const array = applying.some((node) => node.items || node.prefixItems.length);
  return [...(object ? ['object' as const] : []), ...(array ? ['array' as const] : [])];
}

function isUntypedObject(applying: Group): boolean {
  return !applying.some((node) => node.types || node.values) && impliedTypes(applying).join() === 'object';
}

function enumOf(known: Constraints, types: readonly JsonType[] | undefined, info: ShapeInfo): Shape {
  const { applying } = known;
  const [first, ...others] = applying.map((node) => node.values).filter((values) => values !== undefined);
  const values = [...new Set(first)].filter((value) => {
    const type = typeOf(value);
    const inBounds = !applying.some((node) => node.bounds.some((bound) => breaks(bound, value, type)));
    return (!types || allowsType(types, type)) && inBounds && others.every((members) => isAmong(members, value));
  });
  if (!values.length) return { ...info, kind: 'never' };
  // The members already keep the bounds.
  return toShape(Object.assign(withLimits(info, known), { bounds: NONE }), { kind: 'enum', values, types });
}

function unionOf(candidates: Shape[], from: (Shape & { kind: 'union' })['from'], info: ShapeInfo): Shape {
  const branches = candidates.filter((branch) => resolve(branch).kind !== 'never');
  return toShape(info, branches.length ? { kind: 'union', branches, from } : { kind: 'never' });
}
