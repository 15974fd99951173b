import { isObject, type Json } from '../../schema/json.ts';
import type { ToolDefinition } from '../../tool/tool.ts';

/** All that can be searched of one tool, by field. */
export interface ToolText {
  name: string;
  description: string;
  /** Property names at any depth, outermost first. */
  parameters: string;
  /** Strings that an `enum` or `const` allows. */
  values: string;
  /** Descriptions inside the schema. */
  details: string;
}

/** A tool whose `inputSchema` is built on first use gives its own text, so that a search doesn't build them all. */
export const ownTexts = new WeakMap<ToolDefinition, () => ToolText>();

const SCHEMA_MAPS = new Set(['properties', 'patternProperties', 'dependentSchemas', '$defs', 'definitions']);
const NOT_SEARCHED = new Set(['default', 'example', 'examples', 'not']);

/** Reads the schema as written, so its text is found even in a draft, or with a type name, that we don't know. */
export function textOf(tool: ToolDefinition): ToolText {
  const own = ownTexts.get(tool);
  if (own) return own();
  const { name, description } = tool;
  const parameters: string[] = [];
  const values: string[] = [];
  const details: string[] = [];
  // A set visits what is added while it is iterated, once each: no recursion, whatever the depth.
  const nodes = new Set<Json>([tool.inputSchema]);
  for (const node of nodes) {
    if (Array.isArray(node)) for (const item of node) nodes.add(item);
    if (!isObject(node)) continue;
    for (const [keyword, value] of Object.entries(node)) {
      if (keyword === 'description' && typeof value === 'string') details.push(value);
      else if (keyword === 'enum' || keyword === 'const') {
        for (const member of [value].flat()) if (typeof member === 'string') values.push(member);
      } else if (SCHEMA_MAPS.has(keyword) && isObject(value)) {
        if (keyword === 'properties') for (const key of Object.keys(value)) parameters.push(key);
        nodes.add(Object.values(value));
      } else if (typeof value === 'object' && !NOT_SEARCHED.has(keyword)) nodes.add(value);
    }
  }
  return { name, description, parameters: parameters.join(' '), values: values.join(' '), details: details.join(' ') };
}
