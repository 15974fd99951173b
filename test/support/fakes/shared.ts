// The fakes are written from the vendors' documentation and SDK types, and share no code with src/.
import { createHash } from 'node:crypto';

export class Refusal extends Error {}

export function must(condition, message) {
  if (!condition) throw new Refusal(message);
}

export function onlyFields(object, fields, where = '') {
  for (const key of Object.keys(object))
    must(fields.split(' ').includes(key), `${where}${key}: Extra inputs are not permitted`);
}

export const isRecord = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);
export const list = (value) => (Array.isArray(value) ? value : []);
export const jsonText = (args = {}) => (typeof args === 'string' ? args : JSON.stringify(args));
export const pieces = (text) => text.match(/.{1,5}/gsu) ?? [];

export function holdsObject(text) {
  try {
    return typeof text === 'string' && isRecord(JSON.parse(text));
  } catch {
    return false;
  }
}

/** What a server that parses arguments itself makes of them. */
export const parsed = (args = {}) => (typeof args !== 'string' ? args : holdsObject(args) ? JSON.parse(args) : {});

/** Stands in for a signature that binds thinking to all that came before it. Cache marks are no part of that. */
export function sign(...prefix) {
  // A text is the same as a list of one text block.
  if (typeof prefix[0] === 'string') prefix[0] = [{ type: 'text', text: prefix[0] }];
  const withoutMarks = (key, value) =>
    key === 'cache_control' ? undefined : Array.isArray(value) ? value.filter((item) => !item?.cachePoint) : value;
  return createHash('sha256').update(JSON.stringify(prefix, withoutMarks)).digest('base64');
}

export const sse = (events) =>
  events.map((event) => `${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`);

export function mustPair(calls, results, message) {
  must(JSON.stringify(calls.toSorted()) === JSON.stringify(results.toSorted()), message);
}

export const mustBeUnique = (ids, message) => must(new Set(ids).size === ids.length, message);

export const NO_FORCED_CHOICE = /claude-(opus|sonnet)-5-[56]|claude-fable-5-[12]/;
export const FORCED_CHOICE_ERROR = 'tool_choice: type "tool" and "any" are not supported for this model.';

const IMAGE_STARTS = { png: '89504e47', jpeg: 'ffd8ff', gif: '47494638', webp: '52494646' };

export function mustBeImage(type, data) {
  const bytes = Buffer.from(data, 'base64');
  must(bytes.toString('base64') === data, 'invalid base64 data');
  const start = IMAGE_STARTS[type.replace('image/', '')];
  must(start && bytes.toString('hex').startsWith(start), `The bytes do not match the media type ${type}`);
}

/** `JSON.stringify` escapes a surrogate only if it is alone. */
export const mustBeUnicode = (value) =>
  must(!/(?<!\\)\\ud[89a-f]/.test(JSON.stringify(value)), 'The request body is not valid JSON: no low surrogate');
