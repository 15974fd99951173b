export { type Change, type ChangeKind, formatChanges } from './review/diff/change.ts';
export { type DiffOptions, diffTools } from './review/diff/diff-tools.ts';
export { type Finding, LINT_RULES, type LintRule, type Severity } from './review/lint/finding.ts';
export { type LintOptions, lintTools } from './review/lint/lint-tools.ts';
export { estimateTokens, estimateToolTokens } from './review/tokens.ts';
