export { type GatedOptions, type GatedOutput, type GatedTools, gatedTools } from './ai-sdk/gated-tools.ts';
export type { Resumed } from './ai-sdk/resume.ts';
export { inputOf, type StrictTools, strictTools } from './ai-sdk/strict-tools.ts';
