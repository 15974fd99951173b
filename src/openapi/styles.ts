// Parameter styles: https://spec.openapis.org/oas/v3.2.0#style-examples
import { encodeMarks } from '../gate/secrets/find-values.ts';
import { type Json, type JsonObject, own } from '../schema/json.ts';

export interface Style {
  name: string;
  explode: boolean;
  allowReserved: boolean;
}

/** A key as it is, and its encoded value. */
export interface Pair {
  key: string;
  value: string;
}

export type Encode = (text: string) => string;

/** A valid value that this request has no way to carry. The message is for the model. */
export class UnsendableValue extends Error {}

const SWAGGER_STYLES: Record<string, string> = { ssv: 'spaceDelimited', tsv: 'tabDelimited', pipes: 'pipeDelimited' };
const DELIMITERS: Record<string, string> = { spaceDelimited: ' ', tabDelimited: '\t', pipeDelimited: '|' };

/** The style of a parameter, or of a field of a form. */
export function readStyle(fields: JsonObject, fallback: 'simple' | 'form'): Style {
  const { style, explode, allowReserved, collectionFormat, type, schema } = fields;
  if (type === 'array' && schema === undefined && style === undefined) {
    const name = own(SWAGGER_STYLES, String(collectionFormat)) ?? fallback;
    return { name, explode: collectionFormat === 'multi', allowReserved: false };
  }
  const name = typeof style === 'string' ? style : fallback;
  return {
    name,
    explode: typeof explode === 'boolean' ? explode : name === 'form' || name === 'cookie',
    allowReserved: allowReserved === true,
  };
}

/** Percent-encodes all but the unreserved characters of RFC 3986. */
export const encodeComponent: Encode = (text) => {
  if (/\p{Surrogate}/u.test(text)) throw new UnsendableValue('holds half of a Unicode character');
  return encodeMarks(encodeURIComponent(text));
};

/** For `allowReserved`. What would end the value or change its meaning, such as `&`, `;` and `#`, is still encoded. */
const encodeUnlessReserved: Encode = (text) => text.replace(/%(?![\da-f]{2})|[^%:/?@!$()*,=]+/gi, encodeComponent);

/** The styles define no nesting, so a list or object inside another is written as JSON. */
export const textOf = (value: Json) => (typeof value === 'string' ? value : JSON.stringify(value));

/** Leaving such a value out would change the call: a field would not be cleared, or a filter would match everything. */
export function refuseEmpty(name: string): never {
  throw new UnsendableValue(
    `has null or an empty list or object in "${name}", which this request can't carry. ` +
      'Leave it out if it is not needed, or give a value. To clear it, send "" if its schema allows that',
  );
}

/** No style can say `null`. What lies deeper is written as JSON, which can. */
function refuseNull(name: string, value: Json): void {
  if (value === null || (typeof value === 'object' && Object.values(value).includes(null))) refuseEmpty(name);
}

/** A value as one text, with a delimiter between its items, or between its keys and values. */
function joinItems(value: Json, { name }: Style, encode: Encode): string {
  if (typeof value !== 'object' || value === null) return encode(textOf(value));
  const items = (Array.isArray(value) ? value : Object.entries(value).flat()).map((item) => encode(textOf(item)));
  const delimiter = own(DELIMITERS, name);
  return joinUnambiguously(items, delimiter ? encode(delimiter) : ',');
}

/** An item that holds the delimiter would arrive as two items, which is not what an approver was shown. */
function joinUnambiguously(items: readonly string[], delimiter: string): string {
  if (items.some((item) => item.includes(delimiter))) {
    throw new UnsendableValue(`has an item that holds "${decodeURIComponent(delimiter)}", which separates its items`);
  }
  return items.join(delimiter);
}

/** The styles of a path or a header: `simple`, `label` and `matrix`. */
export function toText(name: string, value: Json, style: Style, encode: Encode): string {
  refuseNull(name, value);
  if (style.name === 'matrix') {
    const pairs = toPairs(name, value, { ...style, allowReserved: false }, encode);
    return pairs.map((pair) => `;${encode(pair.key)}${pair.value && `=${pair.value}`}`).join('');
  }
  const prefix = style.name === 'label' ? '.' : '';
  if (!style.explode || typeof value !== 'object' || value === null) return prefix + joinItems(value, style, encode);
  const items = Array.isArray(value)
    ? value.map((item) => encode(textOf(item)))
    : Object.entries(value).map(([key, item]) => `${encode(key)}=${encode(textOf(item))}`);
  return prefix + joinUnambiguously(items, prefix || ',');
}

/** The styles of a query, a cookie or a form. */
export function toPairs(name: string, value: Json, style: Style, encode: Encode = encodeComponent): Pair[] {
  const encodeValue = style.allowReserved && encode === encodeComponent ? encodeUnlessReserved : encode;
  const pair = (key: string, item: Json) => ({ key, value: joinItems(item, style, encodeValue) });
  // The specification stops at one level. Deeper ones are written as Stripe, Rails and PHP read them: a[b][0]=c.
  const nested = (key: string, item: Json): Pair[] => {
    if (typeof item !== 'object') return [pair(key, item)];
    if (item === null || Object.keys(item).length === 0) refuseEmpty(key);
    return Object.entries(item).flatMap(([step, part]) => {
      if (/[[\]]/.test(step)) throw new UnsendableValue('has a key with a square bracket');
      return nested(`${key}[${step}]`, part);
    });
  };
  if (value === null || style.name === 'deepObject') return nested(name, value);
  refuseNull(name, value);
  if (!style.explode || typeof value !== 'object') return [pair(name, value)];
  const pairs = Object.entries(value).map(([key, item]) => pair(Array.isArray(value) ? name : key, textOf(item)));
  return pairs.length ? pairs : refuseEmpty(name);
}

export function joinPairs(pairs: readonly Pair[]): string {
  return pairs.map(({ key, value }) => `${encodeComponent(key)}=${value}`).join('&');
}

/** The keys of an exploded object are the model's to choose, and must not pose as another parameter or a credential. */
export function refuseTakenKeys(pairs: readonly Pair[], name: string, isTaken: (key: string) => boolean): void {
  // Many servers read `a[b]` and `a[]` as `a`.
  const stem = (key: string) => key.replace(/\[.*/s, '').trim();
  const taken = pairs.find(({ key }) => key !== name && (isTaken(key) || (stem(key) !== name && isTaken(stem(key)))));
  if (taken) throw new UnsendableValue(`has the key "${taken.key}", which belongs to another parameter`);
}
