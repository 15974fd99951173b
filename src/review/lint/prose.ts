// Limits that a description states and the schema doesn't, so that nothing enforces them.
import { own } from '../../schema/json.ts';
import type { ShapeOf } from '../../schema/shape.ts';
import { descriptionOf, type Field } from '../fields.ts';
import { inSchema, type LintedTool, listed, type Problem } from './finding.ts';

const MAX_CHARACTERS_READ = 1_000;

const QUOTED = String.raw`["'\`][\w.+-]{1,40}["'\`]`;
const VALUE = String.raw`(?:${QUOTED}|\w[\w.+-]{0,39}(?<!\.))`;
const listOf = (value: string) => String.raw`(${value}(?:(?:,? or |, and |, ?| ?\| ?)${value})+)`;
const LEAD =
  '(?:one of(?: the following)?|either|(?:must|can|could) be|(?:options|choices)(?: are|:)|' +
  '(?:valid|allowed|possible|accepted|supported|available) (?:values|options)(?: are)?)';
/** A list counts only if its clause ends with it. */
const END = String.raw`(?=[\])]|\.(?:\s|$)| \(default|[;\n]|$)`;
const LISTS = [
  new RegExp(String.raw`\b${LEAD}:? [[(]?${listOf(VALUE)}${END}`, 'i'),
  new RegExp(String.raw`(?:^|: | \(|\w, )${listOf(QUOTED)}${END}`),
];
/** "The owner (user or organization)" lists kinds of value, so a bare list counts only for a field that is a choice. */
const BARE_LIST = new RegExp(String.raw`(?:^|: | \()${listOf(VALUE)}${END}`);
const NAMES_A_CHOICE =
  /(format|mode|type|kind|units?|order|sort|direction|status|state|level|priority|severity|sensitivity|method|role)$/i;
const OPEN_ENDED =
  /\b(e\.?g\b|for example|examples?\b|such as|like\b|etc\b|includ|or any|custom|comma|separated|combin|format:)|\.\.\./i;
const NAMES_A_KIND = /^(an?|the|ids?|name|url|uri|path|slug|key|number|string|email|null|empty|omitted|uuid|sha)$/i;

const NUMBER = String.raw`(-?\d{1,3}(?:,\d{3})+|-?\d+(?:\.\d+)?)(?![\w%]|[.,]\d)`;
const IS = '(?: value| allowed)?(?: is| of|:| =)? ?';
const RANGE = new RegExp(
  String.raw`(?:\b(?:between|from|range:?) |[([]|: )${NUMBER}(?: and | to | ?(?:-|–|\.\.) ?)${NUMBER}`,
  'i',
);
const MINIMUM = new RegExp(String.raw`\b(?:min(?:imum)?${IS}|at least )${NUMBER}`, 'i');
const MAXIMUM = new RegExp(String.raw`\b(?:max(?:imum)?${IS}|at most |up to |no more than )${NUMBER}`, 'i');
const UNIT = /^ (char|item|byte|second|minute|hour|day|[kmg]b)/i;

export function* checkProse({ fields }: LintedTool): Generator<Problem> {
  for (const field of fields) {
    const text = field.key === undefined ? '' : descriptionOf(field).slice(0, MAX_CHARACTERS_READ);
    const forms = field.layers.filter((layer) => !/ref|union/.test(layer.kind));
    const [form, ...others] = forms.filter((layer) => layer.kind !== 'scalar' || layer.type !== 'null');
    if (!text || others.length || form?.kind !== 'scalar') continue;
    if (form.type === 'string' && !form.bounds.some(({ pattern }) => pattern)) yield* enumInProse(field, text);
    if (form.type !== 'boolean') yield* rangeInProse(field, form, text);
  }
}

function* enumInProse({ path, shape }: Field, text: string): Generator<Problem> {
  if (OPEN_ENDED.test(text)) return;
  const patterns = NAMES_A_CHOICE.test(path) ? [...LISTS, BARE_LIST] : LISTS;
  const list = patterns.map((pattern) => pattern.exec(text)?.[1]).find(Boolean);
  const spelt = list?.split(/,? or |, and |, ?| ?\| ?/) ?? [];
  if (!spelt.length || spelt.some((value) => NAMES_A_KIND.test(value))) return;
  const values = spelt.map((value) => value.replace(/["'`]/g, ''));
  yield {
    rule: 'enum-in-prose',
    pointer: inSchema(shape),
    reason: `${path} lists its values (${listed(values)}) only in prose, so any text is accepted.`,
    fix: `Add "enum": ${JSON.stringify(values)}.`,
    zodFix: `Use z.enum(${JSON.stringify(values)}).`,
  };
}

function* rangeInProse({ path, shape }: Field, form: ShapeOf<'scalar'>, text: string): Generator<Problem> {
  const isText = form.type === 'string';
  // "At most 280 characters" is a length, and "at most 2 hours" may be in another unit than the value.
  const stated = (pattern: RegExp) => {
    const match = pattern.exec(text);
    if (!match || /\b(e\.g|example|recommend|typical|usual)[^.]*$/i.test(text.slice(0, match.index))) return [];
    const unit = UNIT.exec(text.slice(match.index + match[0].length))?.[1]?.toLowerCase();
    const fits = isText ? unit === 'char' : !unit || path.toLowerCase().includes(unit);
    return fits ? match.slice(1).map((number) => Number(number.replaceAll(',', ''))) : [];
  };
  const [low = stated(MINIMUM)[0], high = stated(MAXIMUM)[0]] = stated(RANGE);
  const limits = isText ? { minLength: low, maxLength: high } : { minimum: low, maximum: high };
  const has = new Set(form.bounds.map(({ keyword }) => keyword.replace('exclusiveM', 'm')));
  const missing = Object.keys(limits).filter((keyword) => own(limits, keyword) !== undefined && !has.has(keyword));
  if (!missing.length || (low ?? -Infinity) >= (high ?? Infinity)) return;
  yield {
    rule: 'range-in-prose',
    pointer: inSchema(shape),
    reason: `${path} states a limit only in prose, so a value past it is accepted.`,
    fix: `Add ${missing.map((keyword) => `"${keyword}": ${own(limits, keyword)}`).join(' and ')}.`,
    zodFix: `Add ${missing.map((keyword) => `.${keyword.slice(0, 3)}(${own(limits, keyword)})`).join('')}.`,
  };
}
