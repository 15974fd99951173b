export { type Dialect, dialects } from '../dialect/dialect.ts';
export type { Api, Entry } from '../dialect/entry.ts';
export { type Compiled, type CompileOptions, compileTools, type Note, type Plan } from './compile-tools.ts';
export type { Embed } from './search/embedder.ts';
export { createToolbox } from './toolbox.ts';
export type { Toolbox, ToolboxOptions } from './types.ts';
