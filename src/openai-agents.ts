export type { GatedOptions } from './frameworks/conversation.ts';
export { type GatedSettings, type GatedTools, gatedTools, type Resumed } from './openai-agents/gated-tools.ts';
