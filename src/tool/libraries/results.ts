import type { Json, JsonObject } from '../../schema/json.ts';
import type { Parsed, ToolDefinition } from '../tool.ts';
import { parse, type StandardSchema } from './standard-schema.ts';

/** `toJson` gives the JSON form of a value. */
type ResultParser = (result: unknown, toJson: (value: unknown) => Json) => Promise<Parsed>;

// By schema and not by tool, so that a tool that is spread from another has the parse just while it has the schema.
const parsers = new WeakMap<JsonObject, ResultParser>();

/** Remembers that `json` was made from a library's output schema. */
export function setResultParser(json: JsonObject, schema: StandardSchema): void {
  parsers.set(json, async (result, toJson) => {
    const parsed = await parse(schema, result);
    if (parsed.ok || result === undefined) return parsed;
    // A result leaves as JSON, so a `Date` will do where the schema asks for text, and a `Set` where it asks for a list.
    const second = await parse(schema, toJson(result));
    return second.ok ? second : parsed;
  });
}

/** The library's own parse of a tool's result, if its output schema came from one. */
export function resultParserOf({ outputSchema }: ToolDefinition): ResultParser | undefined {
  return outputSchema && parsers.get(outputSchema);
}
