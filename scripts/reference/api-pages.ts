import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { SyntaxKind } from 'typescript/ast';
import type { Symbol as TsSymbol } from 'typescript/sync';
import { ROOT, type Source, summaryOf } from './compiler.ts';
import { MAIN_RESULTS, OPAQUE, OPTIONS, PLAIN_OPTIONS, PREFERRED_HOMES } from './detail.ts';
import { blocks, code, groupBy, page, table } from './markdown.ts';
import { type Field, inPageOrder, isValue, type Section, sectionOf } from './sections.ts';
import { typePrinter } from './type-text.ts';

const LEGEND =
  'A `?` marks what is optional, a list of strings means any one of them, and `Awaitable<T>` is `T` or a promise of it. Your editor shows more about each name.';

/** A page for each entry point, and the public functions and options that have no doc comment. */
export function apiPages(source: Source): { pages: Record<string, string>; undocumented: string[] } {
  const entries = entryPoints().map((entry) => ({ ...entry, ...inPageOrder(source, source.exportsOf(entry.file)) }));
  const sections = new Map<TsSymbol, Section>();
  for (const { name, grouped, others } of entries) {
    for (const symbol of [...grouped, ...others].filter((each) => !sections.has(each))) {
      sections.set(symbol, sectionOf(source, symbol, name, [...sections.values()]));
    }
  }
  const all = [...sections.values()];

  const pages = entries.map(({ name, specifier, grouped, others }) => {
    const write = sectionWriter(source, sections, name);
    const values = grouped.filter(isValue);
    const text = page(
      code(specifier),
      specifier === 'toolcrib' && LEGEND,
      values.length > 8 && values.map((symbol) => `[${symbol.name}](#${symbol.name.toLowerCase()})`).join(', '),
      ...grouped.map((symbol) => blocks(`${isValue(symbol) ? '##' : '###'} ${symbol.name}`, write(symbol))),
      others.length > 0 && '## Types',
      ...others.map((symbol) => blocks(`### ${symbol.name}`, write(symbol))),
    );
    return [name, text];
  });
  return { pages: Object.fromEntries(pages), undocumented: all.flatMap(undocumentedIn) };
}

function entryPoints() {
  const { exports } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  return Object.keys(exports)
    .filter((path) => exports[path].types)
    .map((path) => ({
      specifier: `toolcrib${path.slice(1)}`,
      name: `${path.slice(2) || 'toolcrib'}.md`,
      file: `src/${path.slice(2) || 'index'}.ts`,
    }));
}

const isMethod = ({ node, optional }: Field) => node.kind === SyntaxKind.MethodSignature && !optional;

const hasMeanings = ({ symbol: { name }, fields }: Section) =>
  (OPTIONS.test(name) && !PLAIN_OPTIONS.test(name)) || MAIN_RESULTS.test(name) || fields.some(isMethod);

function undocumentedIn({ symbol, node, fields }: Section): string[] {
  if (isValue(symbol)) return summaryOf(node) ? [] : [symbol.name];
  return fields
    .filter((field) => (OPTIONS.test(symbol.name) || isMethod(field)) && !field.summary)
    .map((field) => `${symbol.name}.${field.name}`);
}

function sectionWriter(source: Source, sections: Map<TsSymbol, Section>, pageName: string) {
  const address = ({ page, anchor }: Section) => `${page === pageName ? '' : page}#${anchor}`;
  const link = (section: Section) => `[${section.symbol.name}](${address(section)})`;
  const { print, parameters, result } = typePrinter(
    source,
    (symbol) => sections.has(symbol) && address(sections.get(symbol)),
  );
  const nameOf = ({ name, optional }: Field) => code(optional ? `${name}?` : name);

  /** A field that several types share is described once. */
  function homeOf({ node }: Field): Section {
    const holders = [...sections.values()].filter(({ fields }) => fields.some((field) => field.node === node));
    return (
      holders.find(({ symbol }) => PREFERRED_HOMES.includes(symbol.name)) ??
      holders.find((holder) => holder.node === node.parent) ??
      holders[0]
    );
  }

  function fieldRow(field: Field, section: Section): string[] {
    const { node } = field;
    const callable = node.parameters ? node : node.type.parameters && node.type;
    return [
      nameOf(field) + (callable ? parameters(callable) : ''),
      callable ? result(callable) : print(node.type),
      hasMeanings(section) ? field.summary : '',
    ];
  }

  /** The members of a union, by the field that tells them apart. */
  function variantTable({ variants }: Section): string {
    const tag = variants[0]?.[0].name;
    const withValues = (field: Field) =>
      ['code', 'cause'].includes(field.name) ? `${nameOf(field)} (${print(field.node.type)})` : nameOf(field);
    const rows = variants.map(([first, ...rest]) =>
      variants.every(([{ name }]) => name === tag)
        ? [print(first.node.type), rest.map(withValues).join(', '), first.summary]
        : ['', [first, ...rest].map(nameOf).join(', '), ''],
    );
    return table([code(tag), 'Fields', 'Meaning'], rows);
  }

  function fieldTables(section: Section): string {
    const byHome = groupBy(section.fields, homeOf);
    const shared = [...byHome]
      .filter(([home]) => home !== section)
      .map(([home, fields]) =>
        fields.length === home.fields.length
          ? `all of ${link(home)}`
          : `${fields.map(nameOf).join(', ')} of ${link(home)}`,
      );
    return blocks(
      table(['Field', 'Type', 'Meaning'], byHome.get(section)?.map((field) => fieldRow(field, section)) ?? []),
      shared.length > 0 && `${byHome.has(section) ? 'Also' : 'Has'} ${shared.join('; ')}.`,
      variantTable(section),
    );
  }

  function definition({ symbol, node }: Section): string {
    const callable = node.parameters ? node : node.initializer?.parameters && node.initializer;
    if (callable) return `**${symbol.name}**${parameters(callable, { named: true })}: ${result(callable)}`;
    if (isValue(symbol) || !node.type || node.type.kind === SyntaxKind.ConditionalType || OPAQUE.has(symbol.name))
      return '';
    return print(node.type);
  }

  return (symbol: TsSymbol): string => {
    const section = sections.get(symbol);
    if (section.page !== pageName) return `See ${link(section)}.`;
    const tables = fieldTables(section);
    return blocks(!tables && definition(section), summaryOf(section.node), tables);
  };
}
