import { join } from 'node:path';
import type { Node } from 'typescript/ast';
import { API, SymbolFlags, type Symbol as TsSymbol } from 'typescript/sync';

export const ROOT = join(import.meta.dirname, '../..');

/** The project's source, as TypeScript sees it. */
export function openSource() {
  const api = new API({ cwd: ROOT });
  const [{ checker, program }] = api.createSnapshot({ openProjects: [join(ROOT, 'tsconfig.json')] }).getProjects();
  const original = (symbol: TsSymbol) => (symbol.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol);
  return {
    checker,
    close: () => api.close(),
    symbolAt: (name: Node) => original(checker.getSymbolAtLocation(name)),
    exportsOf: (file: string) =>
      checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(join(ROOT, file)))).map(original),
  };
}

export type Source = ReturnType<typeof openSource>;

export const declarationOf = (symbol: TsSymbol) => symbol.declarations[0]?.resolve();

/** Whether this project declares it, as opposed to a library. */
export const isOurs = (symbol: TsSymbol) => symbol.declarations[0]?.path.includes('/node_modules/') === false;

function commentOf(node: Node): string {
  // The comment of a constant belongs to its statement.
  const { jsDoc } = node.parent.declarations ? node.parent.parent : node;
  return (jsDoc?.at(-1)?.getText() ?? '').replace(/^\/\*\*|\*\/$/g, '').replace(/^ *\* ?/gm, '');
}

/** The first paragraph of a declaration's doc comment, on one line. */
export function summaryOf(node: Node): string {
  const [paragraph] = commentOf(node)
    .trim()
    .split(/\n\n|(?:^|\s)@[a-z]+(?:\s|$)/);
  return paragraph.replace(/\s+/g, ' ').trim();
}

export const isInternal = (node: Node) => commentOf(node).includes('@internal');
