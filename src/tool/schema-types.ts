import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { FromSchema } from '../schema/infer.ts';

/** A JSON Schema, a Standard Schema, or shorthand with JSON Schema's type names: `{ orderId: 'string' }`. */
export type SchemaInput = StandardSchemaV1 | object;

type TypeName = 'string' | 'number' | 'integer' | 'boolean' | 'array' | 'object' | 'null';
type Untyped = Record<string, unknown>;

/** The type of the values that a schema gives a handler. */
export type ArgsOf<S> = unknown extends S
  ? Untyped
  : S extends StandardSchemaV1
    ? StandardSchemaV1.InferOutput<S>
    : S extends
          | { type: 'object' }
          | { properties: object }
          | { $ref: string }
          | { anyOf: unknown }
          | { oneOf: unknown }
          | { allOf: unknown }
      ? FromSchema<S>
      : string extends keyof S
        ? Untyped
        : S extends Record<string, TypeName | { type: unknown }>
          ? { -readonly [K in keyof S]: FromSchema<S[K] extends TypeName ? { type: S[K] } : S[K]> }
          : Untyped;

/** What a handler may return under an output schema: a value that fits, or `toolContent`. */
export type ResultOf<S> = unknown extends S ? unknown : S extends object ? BeforeJson<TakenBy<S>> | Blocks : unknown;

type TakenBy<S> = S extends StandardSchemaV1 ? StandardSchemaV1.InferInput<S> : FromSchema<S>;

/**
 * `unknown`, but with literals in it. TypeScript types a handler's result before it knows the schema, and without
 * these would widen `'shipped'` to `string`, which fits no enum.
 */
export type Anything = '' | 0 | true | { [key: string]: Anything } | Anything[] | NonNullable<unknown> | Nothing;

// biome-ignore lint/suspicious/noConfusingVoidType: a handler may return nothing
type Nothing = null | undefined | void;

/** What `present` gets: the result as a library's schema has parsed it, or else as it was returned. */
export type ParsedResult<S, Returned> = unknown extends S
  ? Returned
  : S extends StandardSchemaV1
    ? Returned extends Blocks
      ? Returned
      : StandardSchemaV1.InferOutput<S>
    : Returned;

type Blocks = { blocks: readonly { type: string }[]; data?: unknown };

/** `T`, and the values whose JSON form is a `T`. */
type BeforeJson<T> = unknown extends T
  ? unknown
  : T extends string
    ? T | (string extends T ? { toJSON(): string } | bigint : never)
    : T extends number
      ? T | (number extends T ? bigint : never)
      : T extends Date | ReadonlyMap<unknown, unknown> | ReadonlySet<unknown> | ((...args: never) => unknown)
        ? T
        : T extends readonly (infer Item)[]
          ? readonly BeforeJson<Item>[] | ReadonlySet<BeforeJson<Item>>
          : T extends object
            ? string extends keyof T
              ? unknown extends T[string & keyof T]
                ? // An interface has no index signature, so it would not pass for a free-form object.
                  object & Fields<{ [K in keyof T as string extends K ? never : K]: T[K] }>
                : Fields<T> | ReadonlyMap<string, BeforeJson<T[string & keyof T]>>
              : Fields<T>
            : T;

type Fields<T> = { readonly [K in keyof T]: BeforeJson<T[K]> };
