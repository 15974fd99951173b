import type { JsonObject } from '../schema/json.ts';
import type { ToolDefinition } from './tool.ts';

const outlines = new WeakMap<ToolDefinition, () => JsonObject>();

/** For a tool whose `inputSchema` is built on first use: a cheaper schema for search to read in its place. */
export function setSchemaOutline(definition: ToolDefinition, outline: () => JsonObject): void {
  outlines.set(definition, outline);
}

export function schemaOutlineOf(definition: ToolDefinition): JsonObject {
  return outlines.get(definition)?.() ?? definition.inputSchema;
}
