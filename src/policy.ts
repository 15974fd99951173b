export type { PolicyFile } from './gate/policy/types.ts';
export type { PolicyFunctions } from './policy/expression/compile.ts';
export { loadPolicy, type PolicyOptions, parsePolicy } from './policy/load.ts';
export { POLICY_SCHEMA } from './policy/schema.ts';
