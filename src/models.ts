export { type BedrockClient, type BedrockOptions, bedrock } from './loop/models/bedrock.ts';
export type { ModelOptions } from './loop/models/http-model.ts';
export { anthropic, gemini, ollama, openaiChat, openaiResponses } from './loop/models/vendors.ts';
