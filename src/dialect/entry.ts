import type { JsonObject } from '../schema/json.ts';

export const APIS = ['anthropic', 'openai-responses', 'openai-chat', 'gemini', 'bedrock', 'ollama'] as const;
export type Api = (typeof APIS)[number];

/** A wire schema. Its root is always an object. */
export type WireSchema = JsonObject & { type: 'object' };

/** One compiled tool, in no API's envelope. */
export interface Entry {
  name: string;
  /** The name that the model sees and calls. */
  wireName: string;
  description: string;
  schema: WireSchema;
  strict: boolean;
  /** The tool's examples, as the model would write them. */
  examples?: JsonObject[];
}
