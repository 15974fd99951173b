import { breaks } from '../../schema/bounds.ts';
import { TooCostly } from '../../schema/errors.ts';
import { type Json, typeOf } from '../../schema/json.ts';
import { clip } from '../../schema/rule-text.ts';
import { admits, resolve, type Shape, type ShapeOf } from '../../schema/shape.ts';
import { allowsType } from '../../schema/type-names.ts';
import { typeSummary } from '../../schema/type-summary.ts';
import { ITEM_STEP, keyStep, OTHER_KEY_STEP } from '../fields.ts';
import { type Form, formsOf, rangeOf, satisfiesBound, type Typed, typeOfForm, valuesOf } from './forms.ts';
import { keyFor, type Sampler, take } from './samples.ts';

const MAX_COMPARISONS = 200_000;
/** A shared definition reports all its gaps at its first use, and at most this many at each later use. */
const MAX_GAPS_ON_REUSE = 5;
const MAX_SUMMARY_LENGTH = 100;

/** A way in which one shape may admit a value that another doesn't. */
export interface Gap {
  steps: string;
  /** One edit can leave a gap in each direction. Both have the same topic, so that the edit is reported once. */
  topic: string;
  /** The message if the first shape is the old one (`lost`), and if it is the new one (`gained`). */
  lost: string;
  gained: string;
  /** Whole values that are likely to fall in the gap. */
  values(sampler: Sampler): Iterable<Json>;
}

/** With no gap, `to` admits every value that `from` does. Throws `TooCostly` rather than take long. */
export function gapsBetween(from: Shape, to: Shape): Gap[] {
  return new Comparison().between(from, to);
}

class Comparison {
  readonly #results = new Map<Shape, Map<Shape, Gap[]>>();
  /** The pairs taken to have no gap, some of them only because a pair that is still open is. */
  readonly #assumed: [Map<Shape, Gap[]>, Shape][] = [];
  #count = 0;

  between(fromShape: Shape, toShape: Shape): Gap[] {
    const [from, to] = [resolve(fromShape), resolve(toShape)];
    if (to.kind === 'any' && !to.except && !to.bounds.length) return [];
    const results = this.#results.get(from) ?? new Map<Shape, Gap[]>();
    const earlier = results.get(to);
    if (earlier) return earlier.slice(0, MAX_GAPS_ON_REUSE);

    this.#results.set(from, results.set(to, []));
    const mark = this.#assumed.push([results, to]) - 1;
    const gaps = this.#acrossForms(from, to);
    if (!gaps.length) return gaps;
    for (const [others, shape] of this.#assumed.splice(mark)) others.delete(shape);
    results.set(to, gaps);
    return gaps;
  }

  #acrossForms(from: Shape, to: Shape): Gap[] {
    const [forms, targets] = [formsOf(from), formsOf(to)];
    const isChoice = [forms, targets].some((list) => list.filter(({ kind }) => kind === 'object').length > 1);
    const gaps: Gap[] = [];
    const lostForms: Form[] = [];
    for (const form of forms) {
      const outside = valuesOf(form)?.filter((value) => !surelyAdmitted(targets, value));
      if (outside?.length === 0) continue;
      if (form.kind === 'enum') {
        lostForms.push({ ...form, values: outside ?? [] });
        continue;
      }
      const candidates = targets.filter(
        (target): target is Typed =>
          target.kind !== 'enum' &&
          allowsType([typeOfForm(target)], typeOfForm(form)) &&
          !(isChoice && haveOtherTags(form, target)),
      );
      if (candidates.length) gaps.push(...this.#closest(form, candidates));
      else lostForms.push(form);
    }
    return lostForms.length ? [formGap(lostForms, from, to), ...gaps] : gaps;
  }

  #closest(form: Typed, candidates: readonly Typed[]): Gap[] {
    let fewest: Gap[] | undefined;
    for (const candidate of candidates) {
      if (++this.#count > MAX_COMPARISONS) throw new TooCostly();
      const gaps = [...boundGaps(form, candidate), ...this.#inParts(form, candidate)];
      if (!gaps.length) return gaps;
      if (!fewest || gaps.length < fewest.length) fewest = gaps;
    }
    return fewest ?? [];
  }

  #inParts(from: Typed, to: Typed): Gap[] {
    if (from.kind === 'object' && to.kind === 'object') return this.#inObjects(from, to);
    return from.kind === 'array' && to.kind === 'array' ? this.#inArrays(from, to) : [];
  }

  #inArrays(from: ShapeOf<'array'>, to: ShapeOf<'array'>): Gap[] {
    const listed = Math.max(from.prefix.length, to.prefix.length);
    const positions = Array.from({ length: Math.min(listed + 1, rangeOf(from).high) }, (_, i) => i);
    return positions.flatMap((i) =>
      this.between(from.prefix[i] ?? from.items, to.prefix[i] ?? to.items).map((gap) =>
        gapInParent(gap, i < listed ? `[${i}]` : ITEM_STEP, (sampler, value) => sampler.arraysWith(from, i, value)),
      ),
    );
  }

  #inObjects(from: ShapeOf<'object'>, to: ShapeOf<'object'>): Gap[] {
    const [fromProperties, toProperties] = [from, to].map(
      (form) => new Map(form.properties.map((part) => [part.key, part])),
    );
    const mapsFor = ({ maps }: ShapeOf<'object'>, key: string) => maps.filter(({ keys }) => keys?.test(key) ?? true);
    const gaps: Gap[] = [];
    const compare = (key: string, step: string, shape: Shape, target: Shape | undefined, words = KEY_WORDS) => {
      const found: Gap[] = target
        ? this.between(shape, target)
        : [{ steps: '', topic: 'key', ...words, values: (sampler) => sampler.values(shape) }];
      for (const gap of found)
        gaps.push(gapInParent(gap, step, (sampler, value) => sampler.objectsWith(from, key, value)));
    };

    for (const { key, shape } of from.properties) {
      compare(key, keyStep(key), shape, (toProperties?.get(key) ?? mapsFor(to, key)[0])?.shape);
    }
    for (const { key, shape, required } of to.properties) {
      const before = fromProperties?.get(key);
      if (!before) for (const map of mapsFor(from, key)) compare(key, keyStep(key), map.shape, shape);
      if (!required || before?.required) continue;
      gaps.push({
        steps: keyStep(key),
        topic: 'key',
        lost: before ? 'Now required.' : 'Added, and required.',
        gained: 'No longer required.',
        values: (sampler) => sampler.objectsWith(from, key),
      });
    }
    for (const map of from.maps) {
      const target = to.maps.find(({ keys }) => keys?.source === map.keys?.source) ?? to.maps.find(({ keys }) => !keys);
      compare(keyFor(map, [from, to]), OTHER_KEY_STEP, map.shape, target?.shape, MAP_WORDS);
    }
    return gaps;
  }
}

const KEY_WORDS = { lost: 'Removed.', gained: 'Added.' };
const MAP_WORDS = { lost: 'Unlisted keys are now refused.', gained: 'Unlisted keys are now taken.' };

/** Whether the gap is a property that only the first shape has. */
export const isLostKey = ({ lost }: Gap) => lost === KEY_WORDS.lost;

/** `admits` is lax about the parts of an object or array, so for those only an enum is proof. */
function surelyAdmitted(forms: readonly Form[], value: Json): boolean {
  const simple = typeof value !== 'object' || value === null;
  return forms.some((form) => (simple || form.kind === 'enum') && admits(form, value));
}

/** Whether two branches of a union are told apart by a property, so that neither is an edit of the other. */
function haveOtherTags(a: Typed, b: Typed): boolean {
  if (a.kind !== 'object' || b.kind !== 'object') return false;
  return a.properties.some(({ key, shape, required }) => {
    const mine = resolve(shape);
    if (!required || mine.kind !== 'enum') return false;
    const theirs = b.properties.find((property) => property.key === key)?.shape;
    return theirs && resolve(theirs).kind === 'enum' && !mine.values.some((value) => admits(theirs, value));
  });
}

function formGap(lost: readonly Form[], from: Shape, to: Shape): Gap {
  const [was, now] = [typeSummary(from, MAX_SUMMARY_LENGTH), typeSummary(to, MAX_SUMMARY_LENGTH)];
  const part = clip(lost.map((form) => typeSummary(form, MAX_SUMMARY_LENGTH)).join(' | '), MAX_SUMMARY_LENGTH);
  const isPart =
    from.kind === 'union' ? lost.length < formsOf(from).length : from.kind === 'enum' && to.kind === 'enum';
  const lacks = (value: Json) => !surelyAdmitted(formsOf(to), value);
  return {
    steps: '',
    topic: isPart ? `values ${part}` : 'type',
    lost: isPart ? `No longer takes ${part}.` : `Was ${was}, and is now ${now}.`,
    gained: isPart ? `Now also takes ${part}.` : `Was ${now}, and is now ${was}.`,
    *values(sampler) {
      for (const form of lost) yield* [...take(valuesOf(form) ?? sampler.values(form), 200)].filter(lacks);
    },
  };
}

function boundGaps(from: Typed, to: Typed): Gap[] {
  const topicOf = (keyword: string) => keyword.replace('exclusiveM', 'm');
  return to.bounds
    .filter((bound) => !satisfiesBound(from, bound))
    .map((bound) => {
      const topic = topicOf(bound.keyword);
      const other = from.bounds.find(({ keyword }) => topicOf(keyword) === topic)?.text;
      const limit = (now: string, was?: string) => `Now expects ${now}${was ? `, where it expected ${was}` : ''}.`;
      return {
        steps: '',
        topic,
        lost: limit(bound.text, other),
        gained: other ? limit(other, bound.text) : `No longer expects ${bound.text}.`,
        *values(sampler) {
          const near = typeof bound.limit === 'number' ? bound.limit : undefined;
          for (const value of sampler.values(from, near)) if (breaks(bound, value, typeOf(value))) yield value;
        },
      };
    });
}

/** A gap in a part, as a gap in the whole. */
function gapInParent(gap: Gap, step: string, wrap: (sampler: Sampler, value: Json) => Iterable<Json>): Gap {
  return {
    ...gap,
    steps: step + gap.steps,
    *values(sampler) {
      for (const value of take(gap.values(sampler), 20)) yield* take(wrap(sampler, value), 50);
    },
  };
}
