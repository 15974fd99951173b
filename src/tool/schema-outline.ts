import type { ToolDefinition } from './tool.ts';

/** The names of a tool's arguments and of their main fields, and the strings that those allow. */
export interface SchemaOutline {
  names: string[];
  values: string[];
}

/** For tools whose `inputSchema` is built on first use. Search reads the outline, so that it builds none of them. */
export const schemaOutlines = new WeakMap<ToolDefinition, () => SchemaOutline>();
