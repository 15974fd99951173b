export { type GatedSettings, type GatedTools, gatedTools } from './ai-sdk/gated-tools.ts';
export type { GatedOutput } from './ai-sdk/output.ts';
export type { Resumed } from './ai-sdk/resume.ts';
export { inputOf, type StrictTools, strictTools } from './ai-sdk/strict-tools.ts';
export type { GatedOptions } from './frameworks/conversation.ts';
