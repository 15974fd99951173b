export type { Toolbox, ToolboxOptions } from './types.ts';
