import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { SyntaxKind } from 'typescript/ast';
import type { Symbol as TsSymbol } from 'typescript/sync';
import { hasTag, ROOT, type Source, summaryOf } from './compiler.ts';
import { blocks, code, groupBy, page, table } from './markdown.ts';
import { type Field, inPageOrder, isValue, type Section, sectionOf } from './sections.ts';
import { typePrinter } from './type-text.ts';

/** The types whose fields a user writes, so that each needs a doc comment. */
const OPTIONS = /Options$|Filter$|Server$|^(ToolSpec|ToolDefinition|Handler|Binding|Rule|Limit|Injection|Label)$/;

const LEGEND = 'A `?` marks what is optional. Your editor shows more about each name.';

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
      values.length > 4 && values.map((symbol) => `[${symbol.name}](#${symbol.name.toLowerCase()})`).join(', '),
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

function undocumentedIn({ symbol, node, fields }: Section): string[] {
  if (isValue(symbol)) return summaryOf(node) ? [] : [symbol.name];
  return fields
    .filter((field) => (OPTIONS.test(symbol.name) || isMethod(field)) && !summaryOf(field.node))
    .map((field) => `${symbol.name}.${field.name}`);
}

function sectionWriter(source: Source, sections: Map<TsSymbol, Section>, pageName: string) {
  const address = ({ page, anchor }: Section) => `${page === pageName ? '' : page}#${anchor}`;
  const link = (section: Section) => `[${section.symbol.name}](${address(section)})`;
  const { print, signature } = typePrinter(source, (symbol) => sections.has(symbol) && address(sections.get(symbol)));
  const nameOf = ({ name, optional }: Field) => code(optional ? `${name}?` : name);

  /** A field that several types share is described once: by the type that declares it, or else by the nearest. */
  function homeOf({ node }: Field): Section {
    const holders = [...sections.values()].filter(({ fields }) => fields.some((field) => field.node === node));
    const inFile = holders.filter((holder) => holder.node.getSourceFile() === node.getSourceFile());
    return (
      inFile.find((holder) => holder.node.pos <= node.pos && node.end <= holder.node.end) ?? inFile[0] ?? holders[0]
    );
  }

  function fieldRow(field: Field): string[] {
    const { node } = field;
    const type = isMethod(field) ? signature(node) : print(node.parameters ? node : node.type);
    return [nameOf(field), type, summaryOf(node)];
  }

  function variantRow([first, ...rest]: Field[]): string[] {
    const isTag = /^('|true|false)/.test(print(first.node.type));
    const tag = isTag ? `${code(first.name)}: ${print(first.node.type)}` : nameOf(first);
    return [tag, rest.map(nameOf).join(', '), summaryOf(first.node)];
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
      table(['Field', 'Type', 'Meaning'], byHome.get(section)?.map(fieldRow) ?? []),
      shared.length > 0 && `${byHome.has(section) ? 'Also' : 'Has'} ${shared.join('; ')}.`,
      table(['Case', 'Fields', 'Meaning'], section.variants.map(variantRow)),
    );
  }

  function definition({ symbol, node }: Section): string {
    const callable = node.parameters ? node : node.initializer?.parameters && node.initializer;
    if (callable) return `**${symbol.name}**${signature(callable)}`;
    if (!node.type || node.type.kind === SyntaxKind.ConditionalType || hasTag(node, '@unlisted')) return '';
    return print(node.type);
  }

  return (symbol: TsSymbol): string => {
    const section = sections.get(symbol);
    if (section.page !== pageName) return `See ${link(section)}.`;
    const tables = fieldTables(section);
    return blocks(!tables && definition(section), summaryOf(section.node), tables);
  };
}
