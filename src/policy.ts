export type { PolicyFile } from './gate/policy/types.ts';
export { type CaseFailure, type PolicyTestReport, testPolicy } from './policy/cases/test-policy.ts';
export type { PolicyFunctions } from './policy/expression/compile.ts';
export { loadPolicy, type PolicyOptions, parsePolicy } from './policy/load.ts';
export type { PolicyVerdict } from './policy/rehearsal.ts';
export { type ReplayOptions, replayPolicy } from './policy/replay/replay-policy.ts';
export type { ReplayReport } from './policy/replay/report.ts';
export { POLICY_SCHEMA } from './policy/schema.ts';
