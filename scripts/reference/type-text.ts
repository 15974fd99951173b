import { type Node, SyntaxKind } from 'typescript/ast';
import { SymbolFlags, type Symbol as TsSymbol } from 'typescript/sync';
import { declarationOf, isOurs, type Source } from './compiler.ts';
import { fieldsOf } from './sections.ts';

/** A type that has no section is spelt out in place only if it has at most this many fields or members. */
const MAX_SPELT_OUT = 7;

/**
 * Prints types as the source writes them, in Markdown, without the generics that only serve inference.
 * `linkTo` gives the address of a type's section, if it has one.
 */
export function typePrinter(source: Source, linkTo: (symbol: TsSymbol) => string | undefined) {
  const { checker } = source;
  const speltOut = new Set<TsSymbol>();

  function print(node: Node | undefined): string {
    switch (node?.kind) {
      case undefined:
        return '';
      case SyntaxKind.TypeReference:
        return reference(node);
      case SyntaxKind.UnionType:
        return union(node.types.map(print));
      case SyntaxKind.IntersectionType:
        return intersection(node.types.map(print));
      case SyntaxKind.ArrayType:
        return arrayOf(print(node.elementType));
      case SyntaxKind.MappedType:
        // Mapping over a type parameter that is a list gives a list.
        return node.readonlyToken ? arrayOf(print(node.type)) : `Record\\<string,${print(node.type)}>`;
      case SyntaxKind.ParenthesizedType:
      case SyntaxKind.TypeOperator:
        return print(node.type);
      case SyntaxKind.TypeLiteral:
        return fieldNames(node) ?? 'object';
      case SyntaxKind.FunctionType:
      case SyntaxKind.MethodSignature:
        return `${parameters(node)} => ${result(node)}`;
      case SyntaxKind.IndexedAccessType:
        return indexed(node);
      case SyntaxKind.TypeQuery:
        return String(checker.getTypeFromTypeNode(node).value ?? node.getText());
      default:
        return escaped(node.getText());
    }
  }

  function reference(node: Node): string {
    const symbol = source.symbolAt(node.typeName);
    const declaration = declarationOf(symbol);
    const given = (node.typeArguments ?? []).map(print);
    if (symbol.flags & SymbolFlags.TypeParameter)
      return print(declaration.constraint ?? declaration.defaultType) || 'unknown';
    if (linkTo(symbol)) return `[${symbol.name}](${linkTo(symbol)})`;
    if (symbol.name === 'Exclude') return literals(node) ?? given[0];
    if (symbol.name === 'Maybe') return `${given[0]}|undefined`;
    if (/^(Omit|Pick|Readonly|Partial|OptionsParameter)$/.test(symbol.name)) return given[0];
    if (symbol.name === 'Awaitable' || !isOurs(symbol))
      return symbol.name + (given.length ? `\\<${given.join(',')}>` : '');
    if (!declaration.type) return fieldNames(node) ?? symbol.name;
    if (new RegExp(`\\b${symbol.name}\\b`).test(declaration.type.getText())) return symbol.name;
    const text = print(declaration.type);
    if (text.split("', '").length <= MAX_SPELT_OUT) return text;
    // A long list of strings is given where a page first needs it.
    if (speltOut.has(symbol)) return symbol.name;
    speltOut.add(symbol);
    return `${symbol.name} (${text})`;
  }

  function indexed(node: Node): string {
    if (node.objectType.kind === SyntaxKind.MappedType) return print(node.objectType.type);
    const owner = checker.getTypeFromTypeNode(node.objectType);
    const field = fieldsOf(source, owner).find(({ name }) => name === node.indexType.literal?.text);
    return (
      literals(node) ??
      (field && !owner.isUnionType()
        ? print(field.node.parameters ? field.node : field.node.type)
        : escaped(node.getText()))
    );
  }

  function fieldNames(node: Node): string | undefined {
    const fields = fieldsOf(source, checker.getTypeFromTypeNode(node));
    if (!fields.length || fields.length > MAX_SPELT_OUT) return undefined;
    return `{${fields.map(({ name, optional }) => (optional ? `${name}?` : name)).join(', ')}}`;
  }

  /** The members of a union of strings that the source computes, such as `(typeof APIS)[number]`. */
  function literals(node: Node): string | undefined {
    const type = checker.getTypeFromTypeNode(node);
    const values = type.isUnionType() ? type.getTypes().map((member) => member.value) : [undefined];
    const isShown = values.length <= MAX_SPELT_OUT || node.parent.kind === SyntaxKind.TypeAliasDeclaration;
    return isShown && values.every(Boolean) ? union(values.map((value) => `'${value}'`)) : undefined;
  }

  /** Without `named`, a parameter is given by its type if that has a section or fields, and otherwise by its name. */
  function parameters(callable: Node, { named = false } = {}): string {
    const each = (node: Node) => {
      const isOptions = node.type?.typeName?.getText() === 'OptionsParameter';
      const mark = isOptions || node.questionToken || node.initializer ? '?' : '';
      const name = node.name.kind === SyntaxKind.Identifier ? node.name.getText() : 'value';
      const type = print(node.type);
      if (named && type) return `${name}${mark}: ${type}`;
      return (/^\(?[[{]/.test(type) && !type.includes(' => ') ? type : name) + mark;
    };
    return `(${callable.parameters.map(each).join(', ')})`;
  }

  function result(callable: Node): string {
    if (callable.type) return print(callable.type);
    return escaped(
      checker.typeToString(checker.getReturnTypeOfSignature(checker.getSignatureFromDeclaration(callable))),
    );
  }

  return { print, parameters, result };
}

/** `T | Promise<T>` is written `Awaitable<T>`, and a long list of strings has commas, so that it can wrap. */
function union(members: string[]): string {
  const isPromise = (member: string) => /^Promise(Like)?\\</.test(member);
  const plain = members
    .filter((member) => !isPromise(member))
    .map((member) => (/^\([^'|]*\) => /.test(member) ? `(${member})` : member));
  const isLongList = plain.every((member) => member.startsWith("'")) && plain.join().split(',').length > 3;
  const text = plain.join(isLongList ? ', ' : '|');
  return members.some(isPromise) ? `Awaitable\\<${text}>` : text;
}

const intersection = (members: string[]) =>
  [...new Set(members.filter((member) => member !== 'unknown'))]
    .map((member) => (member.includes('|') ? `(${member})` : member))
    .join(' & ')
    .replaceAll('} & {', ', ');

const arrayOf = (item: string) => (/[|&=]|', /.test(item.replace(/\{.*\}/, '')) ? `(${item})[]` : `${item}[]`);

const escaped = (text: string) => text.replace(/\s+/g, ' ').replace(/[<`*]/g, '\\$&');
