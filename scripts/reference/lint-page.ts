import { LINT_RULES, SEVERITIES } from '../../src/review/lint/finding.ts';
import { declarationOf, type Source, summaryOf } from './compiler.ts';
import { blocks, code, page, table } from './markdown.ts';

/** The rules by severity, each with the doc comment of its entry in `LINT_RULES`. */
export function lintPage(source: Source): { text: string; undocumented: string[] } {
  const symbol = source.exportsOf('src/review.ts').find(({ name }) => name === 'LINT_RULES');
  const rules = source.checker
    .getPropertiesOfType(source.checker.getTypeOfSymbol(symbol))
    .map((rule) => ({ id: rule.name, finds: summaryOf(declarationOf(rule)) }));
  const sections = SEVERITIES.map((severity) => {
    const rows = rules.filter(({ id }) => LINT_RULES[id] === severity).map(({ id, finds }) => [code(id), finds]);
    return blocks(`## ${severity[0].toUpperCase()}${severity.slice(1)}s`, table(['Rule', 'Finding'], rows));
  });
  return {
    text: page('Lint rules', ...sections),
    undocumented: rules.filter(({ finds }) => !finds).map(({ id }) => `LINT_RULES.${id}`),
  };
}
