import type { ToolPattern } from './types.ts';

export const patternsOf = (tools: ToolPattern): readonly string[] => (typeof tools === 'string' ? [tools] : tools);

/** `*` stands for any run of characters, and nothing else is special. */
export function matchesGlob(glob: string, name: string): boolean {
  if (!glob.includes('*')) return glob === name;
  const [first = '', ...rest] = glob.split('*');
  const last = rest.pop() ?? '';
  let position = first.length;
  for (const part of rest) {
    const found = name.indexOf(part, position);
    if (found < 0) return false;
    position = found + part.length;
  }
  return name.startsWith(first) && name.endsWith(last) && position <= name.length - last.length;
}

/** Finds the rules or limits that name a tool without trying them all, since there may be one for each tool. */
export class PatternIndex<Item extends { tools: ToolPattern }> {
  readonly items: readonly Item[];
  /** For each pattern, the places in `items` that have it. */
  readonly #places = new Map<string, number[]>();
  /** Each pattern, under the longer of its two fixed ends. A name must begin or end with that to match. */
  readonly #byFixedEnd = new Map<string, string[]>();
  readonly #endLengths = new Set<number>();

  constructor(items: readonly Item[]) {
    this.items = items;
    for (const [place, { tools }] of items.entries()) {
      for (const pattern of patternsOf(tools)) append(this.#places, pattern, place);
    }
    for (const pattern of this.#places.keys()) {
      const parts = pattern.split('*');
      const [first = '', last = ''] = [parts[0], parts.at(-1)];
      const end = first.length >= last.length ? first : last;
      append(this.#byFixedEnd, end, pattern);
      this.#endLengths.add(end.length);
    }
  }

  patternsMatching(name: string): string[] {
    const ends = [...this.#endLengths].flatMap((length) => [name.slice(0, length), name.slice(name.length - length)]);
    return [...new Set(ends)]
      .flatMap((end) => this.#byFixedEnd.get(end) ?? [])
      .filter((glob) => matchesGlob(glob, name));
  }

  /** In the order in which they were given. */
  itemsFor(name: string): readonly Item[] {
    const places = new Set(this.patternsMatching(name).flatMap((pattern) => this.#places.get(pattern) ?? []));
    return Object.freeze([...places].sort((a, b) => a - b).map((place) => this.items[place] as Item));
  }
}

function append<T>(lists: Map<string, T[]>, key: string, item: T): void {
  const list = lists.get(key);
  if (list) list.push(item);
  else lists.set(key, [item]);
}
