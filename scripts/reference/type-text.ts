import { type Node, SyntaxKind } from 'typescript/ast';
import { SymbolFlags, type Symbol as TsSymbol } from 'typescript/sync';
import { declarationOf, isOurs, type Source } from './compiler.ts';

/**
 * Prints types as the source writes them, in Markdown, without the generics that only serve inference.
 * `linkTo` gives the address of a type's section. An alias that has none is replaced by what it stands for.
 */
export function typePrinter(source: Source, linkTo: (symbol: TsSymbol) => string | undefined) {
  const list = (nodes: readonly Node[], separator: string) => nodes.map(print).join(separator);
  const nameOf = (node: Node) => `${node.name.getText()}${isOptional(node) ? '?' : ''}`;
  const arrayOf = (item: string) => (/ [|&=]/.test(item.replace(/\{.*\}/, '')) ? `(${item})[]` : `${item}[]`);

  function print(node: Node | undefined): string {
    switch (node?.kind) {
      case undefined:
        return '';
      case SyntaxKind.TypeReference:
        return reference(node);
      case SyntaxKind.UnionType:
        return [...new Set(node.types.map(print))].join(' | ');
      case SyntaxKind.IntersectionType:
        return list(node.types, ' & ');
      case SyntaxKind.ArrayType:
        return arrayOf(print(node.elementType));
      case SyntaxKind.MappedType:
        return node.typeParameter.constraint.operator ? arrayOf(print(node.type)) : evaluated(node);
      case SyntaxKind.ParenthesizedType:
        return print(node.type);
      case SyntaxKind.TypeOperator:
        return node.operator === SyntaxKind.ReadonlyKeyword ? print(node.type) : evaluated(node);
      case SyntaxKind.TypeLiteral:
        return node.members.every((member) => member.name) ? `{${node.members.map(nameOf).join(', ')}}` : 'object';
      case SyntaxKind.FunctionType:
      case SyntaxKind.MethodSignature:
        return `(${node.parameters.map(callbackParameter).join(', ')}) => ${print(node.type)}`;
      case SyntaxKind.IndexedAccessType:
      case SyntaxKind.TypeQuery:
        return evaluated(node);
      default:
        return escaped(node.getText());
    }
  }

  function reference(node: Node): string {
    const symbol = source.symbolAt(node.typeName);
    const declaration = declarationOf(symbol);
    if (symbol.flags & SymbolFlags.TypeParameter) return print(declaration.constraint) || symbol.name;
    if (!isOurs(symbol)) {
      if (/^(Omit|Pick|Exclude|Readonly|Partial)$/.test(symbol.name)) return print(node.typeArguments[0]);
      return symbol.name + (node.typeArguments ? `\\<${list(node.typeArguments, ', ')}>` : '');
    }
    const link = linkTo(symbol);
    if (link) return `[${symbol.name}](${link})`;
    return declaration.type && !declaration.typeParameters ? print(declaration.type) : symbol.name;
  }

  /** A type that the source computes, such as `(typeof APIS)[number]`. */
  function evaluated(node: Node): string {
    const type = source.checker.getTypeFromTypeNode(node);
    const members = type.isUnionType() ? type.getTypes() : [type];
    const text = members.map((each) => source.checker.typeToString(each)).join(' | ');
    return escaped(
      text
        .replaceAll('"', "'")
        .replace('false | true', 'boolean')
        .replace(/undefined \| /, ''),
    );
  }

  /** A parameter whose type has a section needs no name beside it. */
  function callbackParameter(node: Node): string {
    const type = print(node.type);
    return type.startsWith('[') ? type : nameOf(node);
  }

  function parameter(node: Node): string {
    const isOptions = node.type?.typeName?.getText() === 'OptionsParameter';
    const name = node.name.kind === SyntaxKind.Identifier ? node.name.getText() : 'options';
    const type = print(isOptions ? node.type.typeArguments[0] : node.type);
    return `${name}${isOptions || isOptional(node) ? '?' : ''}${type && `: ${type}`}`;
  }

  function signature(node: Node): string {
    const returned = source.checker.getReturnTypeOfSignature(source.checker.getSignatureFromDeclaration(node));
    const result = node.type ? print(node.type) : escaped(source.checker.typeToString(returned));
    return `(${node.parameters.map(parameter).join(', ')}): ${result}`;
  }

  return { print, signature };
}

const isOptional = (node: Node) => Boolean(node.questionToken ?? node.postfixToken ?? node.initializer);

const escaped = (text: string) => text.replace(/\s+/g, ' ').replace(/[<`*]/g, '\\$&');
