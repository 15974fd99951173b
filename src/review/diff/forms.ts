// A shape taken apart into forms of one type each, which is how two shapes can be compared.
import { appliesTo, type Bound } from '../../schema/bounds.ts';
import type { Json, JsonType } from '../../schema/json.ts';
import { NONE } from '../../schema/node.ts';
import { admits, resolve, type Shape, type ShapeInfo, type ShapeOf } from '../../schema/shape.ts';

export type Typed = ShapeOf<'scalar' | 'array' | 'object'>;
export type Form = Typed | ShapeOf<'enum'>;

const BLANK: ShapeInfo = { pointer: '', bounds: NONE, rules: NONE, written: {}, merged: false };
const ANY: Shape = { ...BLANK, kind: 'any' };
const EVERY_FORM: readonly Form[] = [
  { ...BLANK, kind: 'scalar', type: 'string' },
  { ...BLANK, kind: 'scalar', type: 'number' },
  { ...BLANK, kind: 'enum', values: [true, false, null] },
  { ...BLANK, kind: 'array', prefix: NONE, items: ANY },
  { ...BLANK, kind: 'object', properties: NONE, maps: [{ shape: ANY }] },
];

const known = new WeakMap<Shape, readonly Form[]>();

export function formsOf(unresolved: Shape): readonly Form[] {
  const shape = resolve(unresolved);
  const forms = known.get(shape) ?? [...new Set(split(shape))];
  known.set(shape, forms);
  return forms;
}

function split(shape: ReturnType<typeof resolve>): readonly Form[] {
  switch (shape.kind) {
    case 'never':
      return NONE;
    case 'any':
      return EVERY_FORM.flatMap((form): Form | [] => {
        if (form.kind === 'enum') return form;
        const type = typeOfForm(form);
        return shape.except?.includes(type) ? [] : { ...form, bounds: shape.bounds.filter((b) => appliesTo(b, type)) };
      });
    case 'union':
      return shape.branches.flatMap(formsOf);
    case 'scalar':
      if (shape.type !== 'boolean' && shape.type !== 'null') return [shape];
      return [{ ...BLANK, kind: 'enum', values: shape.type === 'null' ? [null] : [true, false] }];
    default:
      return [shape as Form];
  }
}

export function typeOfForm(form: Typed): JsonType {
  return form.kind === 'scalar' ? form.type : form.kind;
}

/** The least and the most that a form's value, length or size can be. An open end is not itself included. */
export interface Range {
  low: number;
  high: number;
  lowOpen: boolean;
  highOpen: boolean;
}

const isLower = ({ keyword }: Bound) => /^min|Minimum$/.test(keyword);
const isUpper = ({ keyword }: Bound) => /^max|Maximum$/.test(keyword);
const isOpen = ({ keyword }: Bound) => keyword.startsWith('exclusive');

export function rangeOf(form: Typed): Range {
  const type = typeOfForm(form);
  const range = { low: /number|integer/.test(type) ? -Infinity : 0, high: Infinity, lowOpen: false, highOpen: false };
  if (form.kind === 'array' && resolve(form.items).kind === 'never') range.high = form.prefix.length;
  if (form.kind === 'object') {
    range.low = form.properties.filter(({ required }) => required).length;
    if (!form.maps.length) range.high = form.properties.length;
  }
  for (const bound of form.bounds) {
    const limit = Number(bound.limit);
    if (isLower(bound) && !startsAbove(range, bound)) Object.assign(range, { low: limit, lowOpen: isOpen(bound) });
    if (isUpper(bound) && !endsBelow(range, bound)) Object.assign(range, { high: limit, highOpen: isOpen(bound) });
  }
  if (type !== 'integer') return range;
  const low = range.lowOpen ? Math.floor(range.low) + 1 : Math.ceil(range.low);
  const high = range.highOpen ? Math.ceil(range.high) - 1 : Math.floor(range.high);
  return { low, high, lowOpen: false, highOpen: false };
}

function startsAbove({ low, lowOpen }: Range, bound: Bound): boolean {
  return low > Number(bound.limit) || (low === bound.limit && (lowOpen || !isOpen(bound)));
}

function endsBelow({ high, highOpen }: Range, bound: Bound): boolean {
  return high < Number(bound.limit) || (high === bound.limit && (highOpen || !isOpen(bound)));
}

/** Whether every value of the form is sure to keep this bound. */
export function satisfiesBound(form: Typed, bound: Bound): boolean {
  if (isUncheckedFormat(bound, typeOfForm(form)) || form.bounds.some(({ text }) => text === bound.text)) return true;
  if (isPastSafeNumbers(bound)) return true;
  if (isLower(bound)) return startsAbove(rangeOf(form), bound);
  if (isUpper(bound)) return endsBelow(rangeOf(form), bound);
  if (bound.keyword !== 'multipleOf') return false;
  return stepsOf(form).some((step) => bound.holds(step as never));
}

/** Zod spells out the range of safe integers, which every call is held to anyway. */
function isPastSafeNumbers(bound: Bound): boolean {
  const ends = [Number.MIN_SAFE_INTEGER, Number.MAX_SAFE_INTEGER];
  return bound.on === 'number' && bound.keyword !== 'multipleOf' && ends.every((end) => bound.holds(end as never));
}

/** What every value of a numeric form is a multiple of. */
export function stepsOf(form: Typed): number[] {
  const steps = form.bounds.filter(({ keyword }) => keyword === 'multipleOf').map(({ limit }) => Number(limit));
  return typeOfForm(form) === 'integer' ? [...steps, 1] : steps;
}

/** A format that the model reads, and that no value of this type is checked against. */
export function isUncheckedFormat({ keyword, unchecked = false }: Bound, type: JsonType): boolean {
  return keyword === 'format' && (type !== 'string' || unchecked);
}

const MAX_LISTED_INTEGERS = 100;

/** Every value of a form, if they are few. */
export function valuesOf(form: Form): readonly Json[] | undefined {
  if (form.kind === 'enum') return form.values;
  if (typeOfForm(form) !== 'integer') return undefined;
  const { low, high } = rangeOf(form);
  if (!(high - low < MAX_LISTED_INTEGERS)) return undefined;
  return Array.from({ length: high - low + 1 }, (_, i) => low + i).filter((value) => admits(form, value));
}
