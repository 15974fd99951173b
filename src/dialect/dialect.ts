import type { PatternFeature } from '../schema/pattern-syntax.ts';
import type { Api } from './entry.ts';

/**
 * One API's rules for tools.
 *
 * Override any of them for a compatible server.
 */
export interface Dialect {
  /** Tools are marked strict. */
  strict: boolean;
  /** Every object is closed and every value has a type. What can't be is sent as JSON text. */
  closed: boolean;
  /** A property may be left out of `required`. */
  optional: boolean;
  /**
   * The keywords that it takes besides `type`, `description`, `properties`, `required`, `items`, `enum` and `anyOf`.
   *
   * A fine-tuned OpenAI model takes no bounds, formats or patterns, and needs `['$ref', 'const', 'title']`.
   */
  keywords: readonly string[];
  /** The values of `format` that it takes. All, if unset. */
  formats?: readonly string[];
  /** A `pattern` with one of these is described instead. */
  refusedPatterns: readonly PatternFeature[];
  /** The greatest `minItems` that it takes. */
  maxMinItems?: number;
  /** `optional` allows recursion only through an optional property or an array that may be empty. */
  recursion: 'any' | 'optional' | 'none';
  /** A `description` may stand beside a `$ref`. */
  describedRefs: boolean;
  /** An `enum` may stand beside a list of types. */
  enumWithTypeList: boolean;
  /** Every object needs `properties`, and every array `items`. */
  explicitParts: boolean;
  /** A model leaves an object with no `properties` empty, unless it has `additionalProperties: true`. */
  explicitlyOpen?: boolean;
  /** It reads `{}` as any value. */
  emptySchema: boolean;
  /** The root schema's `description` reaches the model. */
  rootDescription: boolean;
  /** Levels of objects and arrays. Deeper values are sent as JSON text or, if the dialect is not closed, left open. */
  maxDepth: number;
  toolNames: NameRule;
  keys?: NameRule;
  enumStrings?: NameRule;
  /** A schema past one of these is sent non-strict. */
  schemaLimits?: SchemaLimits;
  /** Summed over the strict tools of a request. */
  requestLimits?: { tools: number; optionals: number; unions: number };
  maxTools?: number;
  /** The server reads `tool_choice` only as a string. */
  stringToolChoice?: boolean;
  /** What differs for a tool that is sent non-strict. */
  nonStrict?: Partial<Dialect>;
}

export const DIALECT_FIELDS = Object.keys({
  strict: true,
  closed: true,
  optional: true,
  keywords: true,
  formats: true,
  refusedPatterns: true,
  maxMinItems: true,
  recursion: true,
  describedRefs: true,
  enumWithTypeList: true,
  explicitlyOpen: true,
  explicitParts: true,
  emptySchema: true,
  rootDescription: true,
  maxDepth: true,
  toolNames: true,
  keys: true,
  enumStrings: true,
  schemaLimits: true,
  requestLimits: true,
  maxTools: true,
  stringToolChoice: true,
  nonStrict: true,
} satisfies Record<keyof Dialect, true>);

export interface NameRule {
  /** Matches a character that is refused. */
  refused: RegExp;
  maxLength?: number;
  /** Matches a name that starts as it must. */
  start?: RegExp;
}

export interface SchemaLimits {
  properties: number;
  enumValues: number;
  /** In property names, definition names and enum values. */
  characters: number;
  /** In one enum of more than 250 values. */
  longEnumCharacters: number;
}

const RANGE = ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum'];
const COUNTS = ['minItems', 'maxItems'];
const FORMATS = ['date-time', 'time', 'date', 'duration', 'email', 'hostname', 'ipv4', 'ipv6', 'uuid'];
const PLAIN_NAME: NameRule = { refused: /[^\w-]/, maxLength: 64 };
const PLAIN_LITERAL: NameRule = { refused: /["\p{Cc}]/u };
// Grammar engines match the whole string, which would narrow a pattern that has no anchors.
const NOT_PORTABLE: PatternFeature[] = ['unanchored', 'lookaround', 'word-boundary', 'exotic'];

const lenient = {
  strict: false,
  closed: false,
  optional: true,
  keywords: [
    ...['$ref', 'const', 'additionalProperties', 'prefixItems', 'title', 'default', 'examples', 'deprecated'],
    ...[...RANGE, ...COUNTS, 'multipleOf', 'minLength', 'maxLength', 'pattern', 'format', 'uniqueItems'],
  ],
  formats: undefined,
  refusedPatterns: ['lookaround', 'exotic'],
  maxMinItems: undefined,
  recursion: 'any',
  describedRefs: true,
  enumWithTypeList: true,
  maxDepth: Infinity,
  enumStrings: undefined,
  schemaLimits: undefined,
} satisfies Partial<Dialect>;

const base: Dialect = {
  ...lenient,
  explicitParts: false,
  emptySchema: true,
  rootDescription: true,
  toolNames: PLAIN_NAME,
};

const anthropic: Dialect = {
  ...base,
  strict: true,
  closed: true,
  keywords: ['$ref', 'const', 'title', 'default', 'pattern', 'format', 'minItems'],
  formats: [...FORMATS, 'uri'],
  refusedPatterns: [...NOT_PORTABLE, 'large-repeat'],
  maxMinItems: 1,
  recursion: 'none',
  enumWithTypeList: false,
  maxDepth: 64,
  keys: { refused: /[^\w.-]/, maxLength: 64 },
  requestLimits: { tools: 20, optionals: 24, unions: 16 },
  nonStrict: lenient,
};

const OPENAI_LIMITS = { properties: 5000, enumValues: 1000, characters: 120_000, longEnumCharacters: 15_000 };

const openai: Dialect = {
  ...base,
  strict: true,
  closed: true,
  optional: false,
  keywords: ['$ref', 'const', 'title', 'pattern', 'format', 'multipleOf', ...RANGE, ...COUNTS],
  formats: FORMATS,
  refusedPatterns: NOT_PORTABLE,
  describedRefs: false,
  explicitParts: true,
  maxDepth: 10,
  keys: PLAIN_LITERAL,
  enumStrings: PLAIN_LITERAL,
  schemaLimits: OPENAI_LIMITS,
  // Its check for `items` knows nothing of `prefixItems`.
  nonStrict: { ...lenient, keywords: lenient.keywords.filter((keyword) => keyword !== 'prefixItems') },
};

const gemini: Dialect = {
  ...base,
  keywords: [
    '$ref',
    'additionalProperties',
    'prefixItems',
    'title',
    'format',
    'minLength',
    'maxLength',
    ...RANGE,
    ...COUNTS,
  ],
  formats: ['date-time', 'date', 'time'],
  recursion: 'optional',
  explicitlyOpen: true,
  describedRefs: false,
  // Vertex counts 32 levels of the schema, of which a union takes one too.
  maxDepth: 15,
  toolNames: { refused: /[^\w.:-]/, maxLength: 128, start: /^[a-zA-Z_]/ },
  maxTools: 512,
};

const ollama: Dialect = { ...base, keywords: [], recursion: 'none', rootDescription: false, maxDepth: 32 };

const azure: Partial<Dialect> = {
  keywords: ['$ref', 'const', 'title'],
  maxDepth: 5,
  schemaLimits: { ...OPENAI_LIMITS, properties: 100 },
};

// It turns every schema into a grammar, strict or not, and its grammars have maps and free-form values.
const llamaCpp: Partial<Dialect> = {
  ...lenient,
  // Where its grammar lets a model leave a property out, the model makes up a value. See checks/live/run-tasks.ts.
  optional: false,
  keywords: ['const', 'additionalProperties', 'title', 'minLength', 'maxLength', 'format', ...COUNTS],
  formats: ['date-time', 'date', 'time', 'uuid'],
  recursion: 'none',
  explicitParts: false,
  emptySchema: false,
  maxDepth: 32,
  stringToolChoice: true,
};

/** A dialect as it was in version 1 of the wire format, when that of llama.cpp still had optional properties. */
export function asInVersion1(dialect: Dialect): Dialect {
  const isLlamaCpp = dialect.stringToolChoice && !dialect.closed;
  return isLlamaCpp ? { ...dialect, optional: true } : dialect;
}

/**
 * Holds each API's schema rules, and the overrides `azure` and `llamaCpp`.
 *
 * Pass an override as `dialect`, for a compatible server.
 */
export const dialects = {
  anthropic,
  'openai-responses': openai,
  'openai-chat': { ...openai, maxTools: 128 } as Dialect,
  gemini,
  bedrock: anthropic,
  ollama,
  azure,
  llamaCpp,
} satisfies Record<Api, Dialect> & Record<string, Partial<Dialect>>;
