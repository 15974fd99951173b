export type { ToolChoice } from '../api/request.ts';
export type { Usage } from '../api/turn.ts';
export type { Answer, AnswerOptions, ApiTools, ForOptions } from '../toolbox/for-api.ts';
export { type Asked, type AskOptions, askModel } from './ask-model.ts';
export type { Conversation } from './conversation.ts';
export type { LoopEvent, LoopStatus } from './events.ts';
export { type Model, ModelError } from './model.ts';
export { runLoop } from './run-loop.ts';
export { LoopError, type LoopOptions, type LoopResult } from './types.ts';
