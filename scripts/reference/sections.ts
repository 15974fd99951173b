import { type Node, SyntaxKind } from 'typescript/ast';
import { SymbolFlags, type Symbol as TsSymbol, type Type } from 'typescript/sync';
import { declarationOf, isInternal, isOurs, type Source, summaryOf } from './compiler.ts';
import { OPAQUE } from './detail.ts';
import { anchorOf } from './markdown.ts';

export interface Field {
  name: string;
  optional: boolean;
  node: Node;
  summary: string;
}

/** One exported name, on the first page that exports it. */
export interface Section {
  symbol: TsSymbol;
  node: Node;
  page: string;
  anchor: string;
  /** Of a union, the fields that all its members have. */
  fields: Field[];
  /** The other fields of each member of a union. */
  variants: Field[][];
}

export const isValue = (symbol: TsSymbol) => Boolean(symbol.flags & (SymbolFlags.Function | SymbolFlags.Variable));

/** A page's exports: each function followed by the types that it takes and returns, then the other types. */
export function inPageOrder(source: Source, exported: TsSymbol[]): { grouped: TsSymbol[]; others: TsSymbol[] } {
  const sorted = exported.toSorted((a, b) => a.name.localeCompare(b.name, 'en'));
  const values = sorted.filter(isValue);
  const mentioned = new Map(values.map((value) => [value, typesInSignature(source, declarationOf(value))]));
  // A type that several functions take stands under the one that returns it, or else among the others.
  const ownerOf = (type: TsSymbol) => {
    const users = values.filter((value) => mentioned.get(value).includes(type));
    const makers = users.filter((value) => mentioned.get(value).at(-1) === type);
    return [users, makers].find((candidates) => candidates.length === 1)?.[0];
  };
  const grouped = values.flatMap((value) => [
    value,
    ...new Set(mentioned.get(value).filter((type) => exported.includes(type) && ownerOf(type) === value)),
  ]);
  return { grouped, others: sorted.filter((symbol) => !grouped.includes(symbol)) };
}

function typesInSignature(source: Source, declaration: Node): TsSymbol[] {
  const visit = (node: Node | undefined): TsSymbol[] => {
    const symbol = node?.kind === SyntaxKind.TypeReference && source.symbolAt(node.typeName);
    if (symbol && isOurs(symbol) && symbol.name !== 'OptionsParameter') return [symbol];
    return node ? [...node.childrenIter()].flatMap(visit) : [];
  };
  return [...(declaration.parameters ?? []).map((each) => each.type), declaration.type].flatMap(visit);
}

export function sectionOf(source: Source, symbol: TsSymbol, page: string, earlier: Section[]): Section {
  const node = declarationOf(symbol);
  // Markdown numbers the second of two headings that differ only in case.
  const isSecond = earlier.some((other) => other.page === page && other.anchor === anchorOf(symbol.name));
  const section = { symbol, node, page, anchor: anchorOf(symbol.name) + (isSecond ? '-1' : '') };
  if (isValue(symbol) || OPAQUE.has(symbol.name)) return { ...section, fields: [], variants: [] };

  const type = source.checker.getDeclaredTypeOfSymbol(symbol);
  const members = (type.isUnionType() ? type.getTypes() : [type]).map((member) => fieldsOf(source, member));
  if (members.some((fields) => !fields.length) || isUnionOfNames(node)) return { ...section, fields: [], variants: [] };
  // A member may narrow a common field, as a pending outcome does its `approvalId`.
  const isCommon = ({ node }: Field) =>
    members.filter((fields) => fields.some((field) => field.node === node)).length >
    Math.max(members.length - 2, members.length / 2);
  const variants = members.map((fields) => fields.filter((field) => !isCommon(field))).filter((own) => own.length);
  return {
    ...section,
    fields: members[0].filter(isCommon),
    variants: variants.toSorted(([a], [b]) => a.node.pos - b.node.pos),
  };
}

const isUnionOfNames = ({ type }: Node) => type?.kind === SyntaxKind.UnionType && type.types.every((t) => t.typeName);

export function fieldsOf({ checker }: Source, type: Type): Field[] {
  return checker
    .getPropertiesOfType(type)
    .filter(isOurs)
    .map((symbol) => ({
      name: symbol.name,
      optional: Boolean(symbol.flags & SymbolFlags.Optional),
      summary: summaryOf(declarationOf(symbol)),
      // Of overloads, the first has the comment and the last is the most general.
      node: symbol.declarations.at(symbol.flags & SymbolFlags.Method ? -1 : 0).resolve(),
    }))
    .filter(({ node }) => node.type && node.name.kind !== SyntaxKind.ComputedPropertyName)
    .filter(({ node }) => !isInternal(node) && !/^(undefined|never)$/.test(node.type.getText()));
}
