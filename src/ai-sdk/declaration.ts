import { jsonSchema, type Schema } from 'ai';
import type { Entry } from '../dialect/entry.ts';

/** The fields of an AI SDK tool that the model sees. */
export function declarationOf({ description, schema, strict, examples }: Entry, validate?: Schema['validate']) {
  return {
    description: description || undefined,
    inputSchema: jsonSchema<unknown>(schema as Parameters<typeof jsonSchema>[0], { validate }),
    // A provider with no strict mode warns of the field, even when it is false.
    strict: strict || undefined,
    inputExamples: examples?.map((input) => ({ input })),
  };
}
