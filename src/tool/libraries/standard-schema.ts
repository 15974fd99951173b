import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import { equal, type Json, type JsonObject } from '../../schema/json.ts';
import { readSchema } from '../../schema/schema.ts';
import { trust } from '../schemas.ts';
import type { Parsed } from '../tool.ts';
import { dropComputedDefaults } from './computed-defaults.ts';
import { withDates } from './dates.ts';
import { someSubschema, standsForDate, takeMarks } from './marks.ts';
import { arktypeChecksFormat, LIBRARIES, type Side } from './options.ts';
import { setUncorrected } from './uncorrected.ts';

/** A schema of Zod, Valibot, ArkType or another library that can emit JSON Schema. */
export type StandardSchema = StandardSchemaV1;

export function isStandardSchema(value: unknown): value is StandardSchema {
  return (typeof value === 'object' || typeof value === 'function') && value !== null && '~standard' in value;
}

/** Throws an error that says what to do if the library can't express it. */
export function jsonSchemaOf(schema: StandardSchema, side: Side): JsonObject {
  const { jsonSchema, vendor = '' } = schema['~standard'] as Partial<StandardJSONSchemaV1.Props>;
  if (!jsonSchema) throw new Error(`This ${vendor} schema can't emit JSON Schema. ${howToEmit(schema, vendor)}`);
  const { options, dropsDefaults, hasCorrections } = LIBRARIES[vendor] ?? {};
  const write = (corrects: boolean) => {
    const { $schema: _, ...json } = jsonSchema[side]({
      target: 'draft-2020-12',
      libraryOptions: options?.(side, corrects),
    });
    return takeMarks(json, vendor === 'arktype' ? arktypeChecksFormat(schema as object) : undefined);
  };
  try {
    const json = write(true);
    const original = hasCorrections ? write(false) : json;
    const isCorrected = !equal(json, original);
    if (!dropsDefaults) {
      dropComputedDefaults(json, () => write(true));
      if (isCorrected) dropComputedDefaults(original, () => write(false));
    }
    if (isCorrected) setUncorrected(json, trust(original));
    return json;
  } catch (cause) {
    throw new Error(`Use types that JSON has. ${vendor} says: ${(cause as Error).message}`, { cause });
  }
}

function howToEmit(schema: StandardSchema, vendor: string): string {
  if (vendor === 'valibot') return 'Wrap it in toStandardJsonSchema() from @valibot/to-json-schema.';
  if (vendor === 'zod' && '_zod' in schema) {
    return "With zod/mini, pass z.toJSONSchema(schema, { unrepresentable: 'any' }), which keeps its checks and types.";
  }
  return 'Use a version of the library that implements Standard JSON Schema.';
}

type Parser<Value> = (value: Value) => Parsed | Promise<Parsed>;

/** The library's own parse of a JSON value. `json` is what `jsonSchemaOf` made of the schema. */
export function parserOf(schema: StandardSchema, json: JsonObject): Parser<Json> {
  const dated = someSubschema(json, standsForDate) && readSchema(json, { role: 'result', trusted: true });
  // Always a copy: some libraries transform in place, and keys and approvals bind to the JSON as it came.
  return (value) => parse(schema, dated ? withDates(dated, value) : structuredClone(value));
}

/** The library's own parse of any value. */
export function parse(schema: StandardSchema, value: unknown): Parsed | Promise<Parsed> {
  const result = schema['~standard'].validate(value);
  return result instanceof Promise ? result.then(asParsed) : asParsed(result);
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
