import { parseJson } from '../schema/parse-json.ts';

/** The place after the object that opens at `start`. */
export function endOfObject(text: string, start: number): number {
  let depth = 0;
  for (let i = start, inString = false; i < text.length; i++) {
    const char = text[i];
    if (char === '\\') i++;
    else if (char === '"') inString = !inString;
    else if (char === '{' && !inString) depth++;
    else if (char === '}' && !inString && --depth === 0) return i + 1;
  }
  return text.length;
}

/**
 * Where arguments are an object inside the response, parsing the response would pick between repeated keys and round
 * long integers. Such arguments are turned into JSON text first, for the gate to refuse. `field` finds their key.
 */
export function quoteDoubtfulArguments(text: string, field: RegExp): string {
  let quoted = '';
  let copied = 0;
  let checked = 0;
  for (const { index, 0: key } of text.matchAll(field)) {
    const start = index + key.length;
    if (start < checked || text[start] !== '{') continue;
    checked = endOfObject(text, start);
    const args = text.slice(start, checked);
    if (parseJson(args).ok) continue;
    quoted += text.slice(copied, start) + JSON.stringify(args);
    copied = checked;
  }
  return quoted + text.slice(copied);
}
