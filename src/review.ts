export { type Change, type ChangeKind, formatChanges } from './review/diff/change.ts';
export { type DiffOptions, diffTools } from './review/diff/diff-tools.ts';
