export type { Permission, Visitor } from './console/action.ts';
export { type ConsoleHandler, type ConsoleOptions, createConsole } from './console/handler.ts';
