import type { NameRule } from './dialect.ts';

export function followsRule(name: string, { refused, maxLength, start }: NameRule): boolean {
  const fitsLength = maxLength === undefined || (name.length > 0 && name.length <= maxLength);
  return fitsLength && name.search(refused) < 0 && (!start || start.test(name));
}

/** A wire name for each name that breaks the rule. None collides, and the order of `names` makes no difference. */
export function renames(names: readonly string[], rule: NameRule | undefined): Map<string, string> | undefined {
  const broken = rule && names.filter((name) => !followsRule(name, rule));
  if (!broken?.length) return undefined;
  const taken = new Set(names);
  return new Map(
    broken.sort().map((name) => [name, uniqueName(makeValid(name, rule as NameRule), taken, rule?.maxLength)]),
  );
}

/** `wanted`, or the first of `wanted_2`, `wanted_3` and so on that is free. Adds it to `taken`. */
export function uniqueName(wanted: string, taken: Set<string>, maxLength = Infinity): string {
  let name = wanted;
  // Counting on from the size keeps this linear when thousands of names want the same.
  for (let n = 2; taken.has(name); n = n < 20 ? n + 1 : Math.max(n + 1, taken.size)) {
    name = `${wanted.slice(0, maxLength - `_${n}`.length)}_${n}`;
  }
  taken.add(name);
  return name;
}

function makeValid(name: string, { refused, maxLength = Infinity, start }: NameRule): string {
  const parts = name
    .replace(/[^\0-\x7f]/gu, (letter) => (letter.search(refused) < 0 ? letter : withoutAccent(letter)))
    .split(refused);
  const joined = parts.filter(Boolean).join('_') || 'value';
  const mended = start && !start.test(joined) ? `_${joined}` : joined;
  // Long names often differ only at the end.
  return mended.length > maxLength ? `${mended.slice(0, maxLength - 17)}_${mended.slice(-16)}` : mended;
}

function withoutAccent(letter: string): string {
  return letter.normalize('NFKD').replace(/\p{M}/gu, '');
}
