// Finds secret fields in JSON that is held as text. The JSON need not be whole, nor all of the text, and it may lie
// inside a string of other JSON, where each of its quotes has backslashes before it.

const FIELD = /"([^"\\\n]{1,64})(\\*)"(?:\s|\\+[nrt])*:(?:\s|\\+[nrt])*/g;
const NUMBER = /-?\d[\d.eE+-]*/y;

/** Replaces the value of each secret field by a string that holds `mask`. `onValue` is given each text or number in it. */
export function replaceFields(
  text: string,
  isSecret: (name: string) => boolean,
  mask: string,
  onValue?: (value: string) => void,
): string {
  let replaced = '';
  let copied = 0;
  for (const { 0: field, 1: name = '', 2: escapes = '', index } of text.matchAll(FIELD)) {
    if (index < copied || !isSecret(name)) continue;
    const start = index + field.length;
    const end = endOfValue(text, start, escapes.length, onValue);
    if (end === start) continue;
    replaced += `${text.slice(copied, start)}${escapes}"${mask}${escapes}"`;
    copied = end;
  }
  return replaced + text.slice(copied);
}

/** Whether the name of a secret field occurs in the text, though its value may be yet to come. */
export function namesField(text: string, isSecret: (name: string) => boolean): boolean {
  return [...text.matchAll(FIELD)].some(([, name = '']) => isSecret(name));
}

/** Where the string, number, list or object that begins at `start` ends. Its quotes have `escapes` backslashes. */
function endOfValue(text: string, start: number, escapes: number, onValue?: (value: string) => void): number {
  NUMBER.lastIndex = start;
  const number = NUMBER.exec(text)?.[0];
  if (number) onValue?.(number);
  if (number) return start + number.length;
  if (text[start] !== '{' && text[start] !== '[' && !text.startsWith(`${'\\'.repeat(escapes)}"`, start)) return start;

  let [depth, backslashes] = [0, 0];
  let stringStart: number | undefined;
  for (let i = start; i < text.length; i++) {
    const character = text[i] as string;
    // Each backslash of the string's own text is written as 2 * (escapes + 1) of them.
    if (character === '"' && backslashes % (2 * escapes + 2) === escapes) {
      const isKey = text[i + 1] === ':' && depth > 0;
      if (stringStart !== undefined && !isKey) onValue?.(unescaped(text.slice(stringStart, i - escapes), escapes));
      stringStart = stringStart === undefined ? i + 1 : undefined;
      if (stringStart === undefined && depth === 0) return i + 1;
    } else if (stringStart === undefined && '{['.includes(character)) depth++;
    else if (stringStart === undefined && '}]'.includes(character) && --depth === 0) return i + 1;
    backslashes = character === '\\' ? backslashes + 1 : 0;
  }
  return text.length;
}

function unescaped(text: string, escapes: number): string {
  try {
    const once: string = JSON.parse(`"${text}"`);
    return escapes === 0 ? once : unescaped(once, escapes >> 1);
  } catch {
    return text;
  }
}
