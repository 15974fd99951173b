export const code = (text: string) => `\`${text}\``;

export const anchorOf = (heading: string) => heading.toLowerCase().replaceAll(' ', '-');

export const blocks = (...parts: (string | false | undefined)[]) => parts.filter(Boolean).join('\n\n');

export const page = (title: string, ...parts: (string | false | undefined)[]) =>
  `${blocks(`# ${title}`, '<!--generated-->', ...parts)}\n`;

/** A table without the columns that are empty in every row, or nothing if there are no rows. */
export function table(header: string[], rows: string[][]): string {
  if (!rows.length) return '';
  const used = header.flatMap((_, column) => (rows.some((row) => row[column]) ? [column] : []));
  const line = (row: string[]) => `|${used.map((column) => row[column].replaceAll('|', '\\|')).join('|')}|`;
  return [header, header.map(() => '-'), ...rows].map(line).join('\n');
}

export function groupBy<Item, Key>(items: Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) groups.set(keyOf(item), [...(groups.get(keyOf(item)) ?? []), item]);
  return groups;
}
