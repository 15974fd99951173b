import { MAX_ARGUMENT_LENGTH, parseJson, type Reading } from './parse-json.ts';

const TOKEN = /'[^'\\]*(?:\\.[^'\\]*)*'|"[^"\\]*(?:\\.[^"\\]*)*"|['"].*|\b(?:True|False|None)\b/gs;
const WORDS: Record<string, string> = { True: 'true', False: 'false', None: 'null' };

/** An escape that JSON doesn't have is left as it is, and then the text doesn't parse. */
function asJsonString(literal: string): string {
  const inner = literal.slice(1, -1).replace(/\\x([\da-f]{2})|\\.|"/gis, (part, hex?: string) => {
    if (hex) return `\\u00${hex}`;
    return part === '"' ? '\\"' : part === "\\'" ? "'" : part;
  });
  return `"${inner}"`;
}

/** Respells Python's single quotes, `True`, `False` and `None` as JSON. All else stays, for a JSON parser to judge. */
function pythonAsJson(text: string): string {
  return text.replace(TOKEN, (token) => {
    const isClosed = token.length > 1 && token[0] === token.at(-1);
    return WORDS[token] ?? (isClosed ? asJsonString(token) : token);
  });
}

/** Reads a value as Python prints it, under the same checks as JSON. Gives `undefined` if that doesn't help. */
export function parsePython(text: string): (Reading & { ok: true }) | undefined {
  const reading = text.length > MAX_ARGUMENT_LENGTH ? undefined : parseJson(pythonAsJson(text));
  return reading?.ok ? reading : undefined;
}
