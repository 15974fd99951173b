export type { GatedOptions } from './frameworks/conversation.ts';
export { type GateInterrupt, gateMiddleware } from './langchain/middleware.ts';
