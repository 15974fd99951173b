import { isObject, type Json, type JsonObject } from '../../schema/json.ts';
import { parseJson } from '../../schema/parse-json.ts';
import { visibleText } from '../../schema/visible-text.ts';

/**
 * Arguments while they are being typed: JSON text, as a whole or field by field. They stay text all the way to the
 * gate, so no digit is rounded here, and a field that nobody touched goes back just as it came.
 */
export type Draft = string | ReadonlyMap<string, string>;

/** An input would hide some characters, but not their escapes. */
export const jsonText = (value: Json) => visibleText(JSON.stringify(value, null, 2));

export function draftOf(args: JsonObject, asFields: boolean): Draft {
  return asFields ? new Map(Object.entries(args).map(([key, value]) => [key, jsonText(value)])) : jsonText(args);
}

/** Throws, with words for the person, if a field does not hold one JSON value. */
export function textOf(draft: Draft): string {
  if (typeof draft === 'string') return draft;
  const lines = [...draft].map(([key, text]) => {
    const reading = parseJson(text);
    if (!reading.ok) throw new Error(`The value of ${key} can't be read: it is ${reading.reason}.`);
    return `  ${jsonText(key)}: ${text.replaceAll('\n', '\n  ')}`;
  });
  return lines.length > 0 ? `{\n${lines.join(',\n')}\n}` : '{}';
}

/** The same arguments in the other form. Throws if they can't be read. */
export function switched(draft: Draft): Draft {
  if (typeof draft !== 'string') return textOf(draft);
  const reading = parseJson(draft);
  if (!reading.ok) throw new Error(`The text can't be read: it is ${reading.reason}.`);
  if (!isObject(reading.value)) throw new Error('The arguments must be a JSON object, in braces.');
  return draftOf(reading.value, true);
}
