// A label's path is dotted, passes through lists, and has `*` for any key. A lone dot is the whole value.
import { isObject, type Json, type Path } from '../../schema/json.ts';
import { resolve, type Shape } from '../../schema/shape.ts';

export const stepsOf = (path: string) => (path === '.' ? [] : path.split('.'));

/** The values that a path leads to, each with its place. None is a list. */
export function* valuesAt(value: Json, steps: readonly string[], at: Path = []): Generator<[Path, Json]> {
  const [step, ...rest] = steps;
  if (Array.isArray(value)) for (const [i, item] of value.entries()) yield* valuesAt(item, steps, [...at, i]);
  else if (step === undefined) yield [at, value];
  else if (isObject(value)) {
    const keys = step === '*' ? Object.keys(value) : Object.hasOwn(value, step) ? [step] : [];
    for (const key of keys) yield* valuesAt(value[key] as Json, rest, [...at, key]);
  }
}

/** Every text and number in a value, and every key. */
export function* textsIn(value: Json | undefined): Generator<string> {
  if (typeof value === 'string' || typeof value === 'number') yield String(value);
  else if (Array.isArray(value)) for (const item of value) yield* textsIn(item);
  else if (isObject(value)) for (const entry of Object.entries(value)) yield* textsIn(entry);
}

/** The first step of a path that no value of this shape can have, with the keys that it could have there. */
export function misfitOf(root: Shape, steps: readonly string[]): { step: string; keys: string[] } | undefined {
  let shapes = [root];
  for (const step of steps) {
    const forms = throughLists(shapes);
    // An untyped schema with properties admits any other value too, which says nothing of what is meant.
    const objects = forms.filter((form) => form.kind === 'object');
    if (objects.length === 0 && forms.some(({ kind }) => kind === 'any')) return undefined;
    shapes = objects.flatMap(({ properties, maps }) => [
      ...properties.filter(({ key }) => step === '*' || key === step).map(({ shape }) => shape),
      // Beside declared properties, a key that is merely not forbidden is more likely a slip.
      ...maps
        .map(({ shape }) => shape)
        .filter((shape) => step === '*' || properties.length === 0 || resolve(shape).kind !== 'any'),
    ]);
    if (shapes.length === 0)
      return { step, keys: objects.flatMap(({ properties }) => properties.map(({ key }) => key)) };
  }
  return undefined;
}

function throughLists(shapes: readonly Shape[]) {
  const all = new Set(shapes.map(resolve));
  for (const shape of all) {
    const inner =
      shape.kind === 'union' ? shape.branches : shape.kind === 'array' ? [...shape.prefix, shape.items] : [];
    for (const each of inner) all.add(resolve(each));
  }
  return [...all];
}
