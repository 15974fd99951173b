import type { Api, Entry, WireSchema } from '../dialect/entry.ts';
import type { JsonObject } from '../schema/json.ts';
import { asObjects } from './fields.ts';

type Described = { name: string; description?: string };

/** Each API's `tools` array. The types fit the vendors' SDKs. */
export interface WireTools {
  anthropic: (Described & { input_schema: WireSchema; strict?: boolean; input_examples?: JsonObject[] })[];
  'openai-responses': (Described & { type: 'function'; parameters: WireSchema; strict: boolean })[];
  'openai-chat': { type: 'function'; function: Described & { parameters: WireSchema; strict?: boolean } }[];
  gemini: { functionDeclarations: (Described & { parametersJsonSchema: WireSchema })[] }[];
  bedrock: { toolSpec: Described & { inputSchema: { json: WireSchema }; strict?: boolean } }[];
  ollama: { type: 'function'; function: Described & { parameters: WireSchema } }[];
}

// Bedrock refuses an empty description, and no API needs one.
const described = ({ wireName: name, description }: Entry): Described =>
  description ? { name, description } : { name };

// Left out when false, since some compatible servers don't know the field.
const strictFlag = ({ strict }: Entry) => (strict ? { strict } : undefined);

const envelopes: { [A in Api]: (entries: Entry[]) => WireTools[A] } = {
  anthropic: (entries) =>
    entries.map((entry) => ({
      ...described(entry),
      input_schema: entry.schema,
      ...strictFlag(entry),
      ...(entry.examples?.length ? { input_examples: entry.examples } : undefined),
    })),
  // Here a missing `strict` would let the server rewrite the schema.
  'openai-responses': (entries) =>
    entries.map((entry) => ({ type: 'function', ...described(entry), parameters: entry.schema, strict: entry.strict })),
  'openai-chat': (entries) =>
    entries.map((entry) => ({
      type: 'function',
      function: { ...described(entry), parameters: entry.schema, ...strictFlag(entry) },
    })),
  gemini: (entries) =>
    entries.length
      ? [
          {
            functionDeclarations: entries.map((entry) => ({ ...described(entry), parametersJsonSchema: entry.schema })),
          },
        ]
      : [],
  bedrock: (entries) =>
    entries.map((entry) => ({
      toolSpec: { ...described(entry), inputSchema: { json: entry.schema }, ...strictFlag(entry) },
    })),
  ollama: (entries) =>
    entries.map((entry) => ({ type: 'function', function: { ...described(entry), parameters: entry.schema } })),
};

/** Puts compiled tools into one API's envelope. */
export function wireTools<A extends Api>(api: A, entries: Entry[]): WireTools[A] {
  return envelopes[api](entries);
}

/** The tools of any API's `tools` array, each out of its envelope. */
export function declarationsOf(tools: readonly JsonObject[]): JsonObject[] {
  return asObjects(tools.flatMap((tool) => tool.functionDeclarations ?? tool.function ?? tool.toolSpec ?? tool));
}
