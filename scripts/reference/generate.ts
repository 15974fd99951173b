import { apiPages } from './api-pages.ts';
import { cliPage } from './cli-page.ts';
import { openSource } from './compiler.ts';
import { lintPage } from './lint-page.ts';

/** The pages of docs/reference by file name, and the public names that lack a doc comment. */
export function generateReference(): { pages: Record<string, string>; undocumented: string[] } {
  const source = openSource();
  try {
    const [api, lint] = [apiPages(source), lintPage(source)];
    return {
      pages: { ...api.pages, 'cli.md': cliPage(), 'lint-rules.md': lint.text },
      undocumented: [...api.undocumented, ...lint.undocumented],
    };
  } finally {
    source.close();
  }
}
