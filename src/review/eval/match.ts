import { isObject, type Json, type JsonObject, own } from '../../schema/json.ts';

interface Matcher {
  takes: string;
  isOperand(operand: Json): boolean;
  test(operand: Json, value: Json | undefined): boolean;
}

const normalizeText = (text: Json) =>
  String(text)
    .toLowerCase()
    .replaceAll("'", '"')
    .replace(/[\s,./_*^-]/g, '');
const onText = (test: (operand: string, value: string) => boolean): Matcher => ({
  takes: 'text',
  isOperand: (operand) => typeof operand === 'string',
  test: (operand, value) => typeof value === 'string' && test(operand as string, value),
});

const MATCHERS: Record<string, Matcher> = {
  $oneOf: {
    takes: 'a list',
    isOperand: Array.isArray,
    test: (options, value) => (options as Json[]).some((option) => matches(option, value)),
  },
  $like: onText((operand, value) => normalizeText(value) === normalizeText(operand)),
  $contains: onText((operand, value) => value.toLowerCase().includes(operand.toLowerCase())),
  $absent: {
    takes: 'true or false',
    isOperand: (operand) => typeof operand === 'boolean',
    test: (absent, value) => (value === undefined) === absent,
  },
};

export const isMatcher = (pattern: Json): boolean =>
  isObject(pattern) && Object.keys(pattern).some((key) => own(MATCHERS, key));

/** An object's keys that the pattern doesn't list may hold anything, unless it has `$only: true`. */
export function matches(pattern: Json, value: Json | undefined): boolean {
  if (Array.isArray(pattern)) {
    return (
      Array.isArray(value) && value.length === pattern.length && pattern.every((item, i) => matches(item, value[i]))
    );
  }
  if (!isObject(pattern)) return pattern === value;
  if (isMatcher(pattern))
    return Object.entries(pattern).every(([key, operand]) => own(MATCHERS, key)?.test(operand, value));
  return isObject(value) && !mismatchedKeys(pattern, value).length;
}

export function mismatchedKeys({ $only, ...pattern }: JsonObject, value: JsonObject): string[] {
  const extra = $only ? Object.keys(value).filter((key) => !Object.hasOwn(pattern, key)) : [];
  return [...Object.keys(pattern).filter((key) => !matches(pattern[key] as Json, own(value, key))), ...extra];
}

/** What is wrong with the way a pattern is written, if anything is. */
export function patternFault(pattern: Json): string | undefined {
  if (typeof pattern !== 'object' || pattern === null) return undefined;
  for (const [key, part] of Object.entries(pattern)) {
    const matcher = own(MATCHERS, key);
    if (!matcher && isMatcher(pattern)) return `"${key}" can't stand beside a matcher.`;
    if (matcher && !matcher.isOperand(part)) return `${key} takes ${matcher.takes}.`;
    const fault = patternFault(part);
    if (fault) return fault;
  }
  return undefined;
}
