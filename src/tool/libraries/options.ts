// Each library's hooks for writing JSON Schema. What JSON Schema can't say is left out, and the library's own parse
// enforces it. That includes a pattern with flags, which without them would refuse valid text.
import { isObject, type JsonObject } from '../../schema/json.ts';
import { dropDefaultIfComputed } from './computed-defaults.ts';
import { dateObject, dateText, keepDatesAsText, markLibraryFormat, unmarkFormats } from './marks.ts';

/** Arguments are described as a schema takes them, and a result as it gives it. */
export type Side = 'input' | 'output';

interface ZodSchema {
  _zod: {
    def: {
      type: string;
      format?: string;
      pattern?: RegExp;
      coerce?: boolean;
      checks?: ZodSchema[];
      in?: ZodSchema;
      defaultValue?: unknown;
      catchValue?(): unknown;
    };
  };
}

const ZOD_FORMATS: Record<string, string> = { url: 'uri', guid: 'uuid', datetime: 'date-time' };

const zod = (side: Side) => ({
  unrepresentable: ({ zodSchema }: { zodSchema: ZodSchema }) =>
    side === 'output' || zodSchema._zod.def.type === 'date' ? 'any' : 'throw',

  override({ zodSchema, jsonSchema }: { zodSchema: ZodSchema; jsonSchema: JsonObject }) {
    const { def } = zodSchema._zod;
    const checks = def.checks?.map((check) => check._zod.def) ?? [];
    if (checks.some(({ pattern }) => /[ims]/.test(pattern?.flags ?? ''))) withoutPatterns(jsonSchema);
    if ([def, ...checks].some(({ format }) => format && (ZOD_FORMATS[format] ?? format) === jsonSchema.format)) {
      markLibraryFormat(jsonSchema);
    }
    if (def.type === 'date') Object.assign(jsonSchema, def.coerce ? dateText() : dateObject(), { ...jsonSchema });
    if (def.catchValue) dropDefaultIfComputed(jsonSchema, def.catchValue);
    else if ('defaultValue' in def) dropDefaultIfComputed(jsonSchema, () => def.defaultValue);
    // `z.preprocess` expects the text as it came.
    if (def.in?._zod.def.type === 'transform') keepDatesAsText(jsonSchema);
    // `catch` replaces a wrong value, so the library never refuses one.
    if (def.type === 'catch') unmarkFormats(jsonSchema);
    // The branches of `z.xor` may differ only by format, and unchecked they would all match.
    if (def.type === 'union' && jsonSchema.oneOf && !('discriminator' in def)) unmarkFormats(jsonSchema);
  },
});

interface ValibotSchema {
  valibotSchema: { type: string; default?: unknown; entries?: Record<string, unknown> };
  jsonSchema: JsonObject;
  errors?: string[];
}

interface ValibotAction {
  valibotAction: { kind: string; type: string; requirement?: unknown };
  jsonSchema: JsonObject;
  errors?: string[];
}

const VALIBOT_FORMATS = /^((rfc_)?email|ipv[46]|iso_(date|timestamp)|url|uuid)$/;
const VALIBOT_CHANGES_TYPE =
  /^(to_(bigint|boolean|number|string)|(raw_)?transform|parse_\w+|\w+_json|(find|map|reduce)_items?)$/;

const valibot = (side: Side, corrects: boolean) => ({
  overrideSchema({ valibotSchema, jsonSchema, errors }: ValibotSchema) {
    const { type, default: given } = valibotSchema;
    if (type === 'date') return dateObject();
    if (given !== undefined) dropDefaultIfComputed(jsonSchema, () => (typeof given === 'function' ? given() : given));
    unmarkUnderFallback(valibotSchema, jsonSchema);
    return errors && side === 'output' ? {} : undefined;
  },

  overrideAction({ valibotAction, jsonSchema, errors }: ValibotAction) {
    if (VALIBOT_FORMATS.test(valibotAction.type)) return markLibraryFormat(jsonSchema);
    const corrected = corrects && correctValibot(valibotAction, jsonSchema);
    return corrected || (errors && (valibotAction.type === 'regex' ? withoutPatterns(jsonSchema) : jsonSchema));
  },
});

/** `v.fallback` is Zod's `catch`. No hook sees a pipe as a whole, so it is looked for in a schema's parts too. */
function unmarkUnderFallback(schema: ValibotSchema['valibotSchema'], jsonSchema: JsonObject): void {
  const hasFallback = (part: unknown) => isObject(part) && part.kind === 'schema' && 'fallback' in part;
  if ([schema, ...Object.values(schema).flat()].some(hasFallback)) unmarkFormats(jsonSchema);
  for (const [key, entry] of Object.entries(schema.entries ?? {})) {
    if (hasFallback(entry)) unmarkFormats((jsonSchema.properties as JsonObject)[key] as JsonObject);
  }
}

/** The right schema after an action for which Valibot writes a wrong one. */
function correctValibot(
  { kind, type, requirement }: ValibotAction['valibotAction'],
  jsonSchema: JsonObject,
): JsonObject | undefined {
  const { format: _, ...withoutFormat } = jsonSchema;
  // These take no seconds, which the formats `time` and `date-time` need, so no text could pass both.
  if (/^iso_(date_)?time$/.test(type)) return { pattern: (requirement as RegExp).source, ...withoutFormat };
  const words: JsonObject = jsonSchema.description === undefined ? {} : { description: jsonSchema.description };
  if (type === 'to_date') return { ...dateText(), ...words };
  return kind === 'transformation' && VALIBOT_CHANGES_TYPE.test(type) ? words : undefined;
}

const arktype = (side: Side, corrects: boolean) => ({
  fallback: {
    predicate: ({ base }: { base: JsonObject }) => base,
    date: ({ base }: { base: JsonObject }) => (corrects && side === 'input' ? { ...base, ...dateObject() } : base),
  },
});

const ARKTYPE_KEYWORDS: Record<string, string> = { uri: 'url', 'date-time': 'date', date: 'date', regex: 'regex' };

/** ArkType checks a format with a pattern or with a keyword such as `string.url`, but not one that `configure` gave. */
export function arktypeChecksFormat(type: { json?: unknown }): (schema: JsonObject) => boolean {
  return ({ format, pattern }) => {
    if (pattern !== undefined) return true;
    const source = JSON.stringify(type.json ?? '');
    return (
      source.includes(`"keyword":"string.${ARKTYPE_KEYWORDS[String(format)]}`) &&
      !source.includes(`"format":"${format}"`)
    );
  };
}

interface Library {
  options?(side: Side, corrects: boolean): Record<string, unknown>;
  /** Its hooks leave out computed defaults, which is quicker than to write the whole schema again. */
  dropsDefaults?: true;
  /** Its hooks correct some of what it writes. See uncorrected.ts. */
  hasCorrections?: true;
}

export const LIBRARIES: Record<string, Library> = {
  zod: { options: zod, dropsDefaults: true },
  valibot: { options: valibot, dropsDefaults: true, hasCorrections: true },
  arktype: { options: arktype, hasCorrections: true },
};

/** Zod puts several patterns under `allOf`. */
function withoutPatterns(stringSchema: JsonObject): JsonObject {
  delete stringSchema.pattern;
  delete stringSchema.allOf;
  return stringSchema;
}
