import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import type { Json, JsonObject } from '../schema/json.ts';
import type { Parsed } from './tool.ts';

/** A schema of Zod, Valibot, ArkType or another library that can emit JSON Schema. */
export type StandardSchema = StandardSchemaV1;

export function isStandardSchema(value: unknown): value is StandardSchema {
  return (typeof value === 'object' || typeof value === 'function') && value !== null && '~standard' in value;
}

/** Throws an error that says what to do if the library can't express it. */
export function jsonSchemaOf(schema: StandardSchema, side: 'input' | 'output'): JsonObject {
  const { jsonSchema, vendor } = schema['~standard'] as Partial<StandardJSONSchemaV1.Props>;
  if (!jsonSchema) {
    const fix =
      vendor === 'valibot'
        ? 'Wrap it in toStandardJsonSchema() from @valibot/to-json-schema.'
        : 'Use a version of the library that implements Standard JSON Schema.';
    throw new Error(`This ${vendor} schema can't emit JSON Schema. ${fix}`);
  }
  try {
    const libraryOptions = LIBRARY_OPTIONS[vendor ?? ''];
    const { $schema: _, ...json } = jsonSchema[side]({ target: 'draft-2020-12', libraryOptions });
    return json as JsonObject;
  } catch (cause) {
    throw new Error(`Use types that JSON has. ${vendor} says: ${(cause as Error).message}`, {
      cause,
    });
  }
}

interface ZodConversion {
  zodSchema: { _zod: { def: { checks?: { _zod: { def: { pattern?: RegExp } } }[] } } };
  jsonSchema: JsonObject;
}

interface ValibotConversion {
  valibotAction: { type: string };
  jsonSchema: JsonObject;
  errors?: string[];
}

/**
 * What JSON Schema can't say is left out, and enforced by the library's own parse.
 * That includes a pattern with flags, which without them would refuse valid text.
 */
const LIBRARY_OPTIONS: Record<string, Record<string, unknown>> = {
  arktype: { fallback: { predicate: ({ base }: { base: unknown }) => base } },
  valibot: {
    overrideAction: ({ valibotAction, jsonSchema, errors }: ValibotConversion) =>
      errors && (valibotAction.type === 'regex' ? withoutPatterns(jsonSchema) : jsonSchema),
  },
  zod: {
    override({ zodSchema, jsonSchema }: ZodConversion) {
      const flagged = zodSchema._zod.def.checks?.some((check) => /[ims]/.test(check._zod.def.pattern?.flags ?? ''));
      if (flagged) withoutPatterns(jsonSchema);
    },
  },
};

/** Zod puts several patterns under `allOf`. */
function withoutPatterns(stringSchema: JsonObject): JsonObject {
  delete stringSchema.pattern;
  delete stringSchema.allOf;
  return stringSchema;
}

export function parserOf(schema: StandardSchema): (args: Json) => Parsed | Promise<Parsed> {
  return (args) => {
    // Some libraries transform in place, and keys and approvals bind to the JSON as it came.
    const result = schema['~standard'].validate(structuredClone(args));
    return result instanceof Promise ? result.then(asParsed) : asParsed(result);
  };
}

function asParsed(result: StandardSchemaV1.Result<unknown>): Parsed {
  if (!result.issues) return { ok: true, value: result.value };
  const stepOf = (step: PropertyKey | StandardSchemaV1.PathSegment) => {
    const key = typeof step === 'object' ? step.key : step;
    return typeof key === 'number' ? key : String(key);
  };
  return {
    ok: false,
    issues: Array.from(result.issues, ({ message, path = [] }) => ({ message, path: Array.from(path, stepOf) })),
  };
}
