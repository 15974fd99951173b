// Values that a shape is likely to admit. They are only guesses: the validator must confirm each.
import { breaks } from '../../schema/bounds.ts';
import { type Json, type JsonObject, typeOf } from '../../schema/json.ts';
import type { MapPart, Shape, ShapeOf } from '../../schema/shape.ts';
import { type Form, formsOf, rangeOf, stepsOf, type Typed } from './forms.ts';
import { MAX_SAMPLE_LENGTH, textsInFormat, textsMatching } from './sample-text.ts';

const MAX_ITEMS = 2_000;
const MAX_WORK = 50_000;
const PAIRED_PROPERTIES = 8;

export function* take<T>(values: Iterable<T>, most: number): Generator<T> {
  let left = most;
  for (const value of values) {
    yield value;
    if (--left <= 0) return;
  }
}

/** Makes values, the plainest first. One sampler does a fixed amount of work, and then finds no more. */
export class Sampler {
  #work = 0;
  readonly #open = new Set<Form>();

  /** `near` is a number, length or size to try on both sides of. */
  *values(shape: Shape, near?: number): Generator<Json> {
    const forms = formsOf(shape).filter((form) => !this.#open.has(form));
    let turns = forms.map((form) => this.#valuesOf(form, near));
    // The forms take turns, so that one with many values hides no other.
    while (turns.length) {
      const going = [];
      for (const turn of turns) {
        const next = turn.next();
        if (next.done) continue;
        going.push(turn);
        yield next.value;
      }
      turns = going;
    }
  }

  /** Objects of this form in which `key` holds `value`, or which lack `key`. */
  *objectsWith(form: ShapeOf<'object'>, key: string, value?: Json): Generator<Json> {
    for (const { [key]: _, ...others } of this.#baseObjects(form)) {
      yield value === undefined ? others : { ...others, [key]: value };
    }
  }

  /** Arrays of this form with `value` at `index`. */
  *arraysWith(form: ShapeOf<'array'>, index: number, value: Json): Generator<Json> {
    const items = this.#items(form, Math.max(index + 1, rangeOf(form).low));
    if (items) yield items.with(index, value);
  }

  *#valuesOf(form: Form, near?: number): Generator<Json> {
    for (const value of this.#guesses(form, near)) {
      this.#work += typeof value === 'string' ? 1 + (value.length >> 8) : 1;
      if (this.#work > MAX_WORK) return;
      if (!form.bounds.some((bound) => breaks(bound, value, typeOf(value)))) yield value;
    }
  }

  #guesses(form: Form, near?: number): Iterable<Json> {
    if (form.kind === 'enum') return form.values;
    if (form.kind === 'object') return this.#objects(form, near);
    if (form.kind === 'array') return this.#arrays(form, near);
    return form.type === 'string' ? texts(form, near) : numbers(form, near);
  }

  /** The first values of a part of `owner`, none of which holds `owner` again. */
  #parts(owner: Form, shape: Shape, most: number): Json[] {
    if (this.#work > MAX_WORK) return [];
    this.#open.add(owner);
    const values = [...take(this.values(shape), most)];
    this.#open.delete(owner);
    return values;
  }

  /** The smallest object, then with each optional property, then with all, since a rule may ask for some of them. */
  *#baseObjects(form: ShapeOf<'object'>): Generator<JsonObject> {
    const entriesOf = (required: boolean) =>
      form.properties
        .filter((property) => property.required === required)
        .flatMap(({ key, shape }) => this.#parts(form, shape, 1).map((value): [string, Json] => [key, value]));
    const least = entriesOf(true);
    if (least.length < form.properties.filter(({ required }) => required).length) return;
    yield Object.fromEntries(least);
    const optional = entriesOf(false);
    for (const entry of optional) yield Object.fromEntries([...least, entry]);
    if (optional.length > 1) yield Object.fromEntries([...least, ...optional]);
    const few = optional.slice(0, PAIRED_PROPERTIES);
    for (const [i, entry] of few.entries()) {
      for (const other of few.slice(i + 1)) yield Object.fromEntries([...least, entry, other]);
    }
  }

  *#objects(form: ShapeOf<'object'>, near?: number): Generator<Json> {
    let least: JsonObject | undefined;
    for (const object of this.#baseObjects(form)) {
      least ??= object;
      yield object;
    }
    if (!least) return;
    for (const map of form.maps) {
      const key = keyFor(map, [form]);
      for (const value of this.#parts(form, map.shape, 6)) {
        for (const size of sizes(form, near, MAX_ITEMS)) {
          this.#work += size;
          const entries = Array.from({ length: size }, (_, i) => [`${key}${i || ''}`, value]);
          yield { ...least, ...Object.fromEntries(entries) };
        }
      }
    }
    for (const { key, shape } of form.properties) {
      for (const value of this.#parts(form, shape, 30).slice(1)) yield { ...least, [key]: value };
    }
  }

  *#arrays(form: ShapeOf<'array'>, near?: number): Generator<Json> {
    for (const length of sizes(form, near, MAX_ITEMS)) {
      const items = this.#items(form, length);
      if (items) yield items;
    }
    const index = form.prefix.length;
    for (const value of this.#parts(form, form.items, 30)) yield* this.arraysWith(form, index, value);
  }

  #items(form: ShapeOf<'array'>, length: number): Json[] | undefined {
    if (length > MAX_ITEMS) return undefined;
    const items = form.prefix.slice(0, length).flatMap((shape) => this.#parts(form, shape, 1));
    const missing = length - Math.min(length, form.prefix.length);
    const unique = form.bounds.some(({ keyword }) => keyword === 'uniqueItems');
    const before = this.#work;
    const rest = missing ? this.#parts(form, form.items, unique ? missing : 1) : [];
    // Each copy counts, or nested lists would escape the limit on work.
    if (!unique) this.#work += (this.#work - before) * missing;
    for (let i = 0; i < missing && rest.length; i++) items.push(rest[i % rest.length] as Json);
    return items.length === length ? items : undefined;
  }
}

/** A key that belongs to the map, and is a property of none of `objects`. */
export function keyFor({ keys }: MapPart, objects: readonly ShapeOf<'object'>[]): string {
  const named = new Set(objects.flatMap(({ properties }) => properties.map(({ key }) => key)));
  const guesses = keys ? textsMatching(keys) : ['other', 'another'];
  return guesses.find((key) => !named.has(key)) ?? 'yet_another';
}

const around = (near?: number) => (near === undefined ? [] : [near + 1, near - 1, near]);

function sizes(form: Typed, near: number | undefined, most: number): number[] {
  const { low, high } = rangeOf(form);
  return [...new Set([...around(near), Math.max(low, 1), low, low + 2, high])].filter(
    (size) => size >= 0 && size <= Math.min(high, most),
  );
}

function* texts(form: Typed, near?: number): Generator<Json> {
  for (const { keyword, limit, pattern } of form.bounds) {
    if (pattern) yield* textsMatching(pattern);
    else if (keyword === 'format') yield* textsInFormat(String(limit), near);
  }
  for (const length of sizes(form, near, MAX_SAMPLE_LENGTH)) yield 'a'.repeat(length);
  for (const character of 'A0 ?-\\é') yield character.repeat(Math.min(rangeOf(form).low || 1, MAX_SAMPLE_LENGTH));
  for (let i = 0; i < 20; i++) yield `text${i}`;
}

function numbers(form: Typed, near?: number): Json[] {
  const { low, high } = rangeOf(form);
  const [step] = stepsOf(form);
  const halves = [near ?? 0, low, high].flatMap((mark) => [mark + 0.5, mark - 0.5]);
  const marks = [
    ...around(near),
    1,
    0,
    step ?? 1,
    low,
    high,
    low + 1,
    high - 1,
    ...halves,
    (low + high) / 2,
    -1,
    2,
    3,
    1000,
  ];
  const onSteps = (mark: number) =>
    step ? [Math.ceil, Math.floor].map((round) => Number((round(mark / step) * step).toPrecision(15))) : [mark];
  const whole = stepsOf(form).includes(1);
  return [...new Set(marks.flatMap(onSteps))].filter(whole ? Number.isInteger : Number.isFinite);
}
