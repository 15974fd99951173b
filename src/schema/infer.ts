/**
 * The type of the values of a JSON Schema literal.
 *
 * What it can't follow is `unknown`.
 */
export type FromSchema<S, Root = S> = (S extends { nullable: true } ? null : never) | Infer<S, Root>;

type Infer<S, Root> = S extends false
  ? never
  : S extends { const: infer Value }
    ? Value
    : S extends { enum: readonly (infer Value)[] }
      ? Value
      : OfType<S, Root> &
          Referred<S, Root> &
          Either<S, Root> &
          All<S extends { allOf: infer Parts } ? Parts : [], Root>;

type OfType<S, Root> = S extends { type: infer T }
  ? Named<T extends readonly (infer Name)[] ? Name : T, S, Root>
  : S extends { properties: object }
    ? ObjectOf<S, Root>
    : unknown;

type Named<Name, S, Root> = Name extends 'array'
  ? ArrayOf<S, Root>
  : Name extends 'object'
    ? ObjectOf<S, Root>
    : Name extends keyof Scalars
      ? Scalars[Name]
      : unknown;

interface Scalars {
  string: string;
  number: number;
  integer: number;
  boolean: boolean;
  null: null;
}

type Referred<S, Root> = S extends { $ref: '#' }
  ? FromSchema<Root>
  : S extends { $ref: `#/${infer Container}/${infer Name}` }
    ? Root extends Record<Container, Record<Name, infer Target>>
      ? FromSchema<Target, Root>
      : unknown
    : unknown;

type Either<S, Root> = S extends { anyOf: readonly (infer Branch)[] } | { oneOf: readonly (infer Branch)[] }
  ? FromSchema<Branch, Root>
  : unknown;

type All<Parts, Root> = Parts extends readonly [infer First, ...infer Rest]
  ? FromSchema<First, Root> & All<Rest, Root>
  : unknown;

type ArrayOf<S, Root> = S extends { prefixItems: infer Items extends readonly unknown[] }
  ? Tuple<Items, Root>
  : S extends { items: infer Items }
    ? Items extends readonly unknown[]
      ? Tuple<Items, Root>
      : FromSchema<Items, Root>[]
    : unknown[];

type Tuple<Items, Root> = { -readonly [I in keyof Items]: FromSchema<Items[I], Root> };

type RequiredKeys<S> = S extends { required: readonly (infer Key)[] } ? (string extends Key ? never : Key) : never;

type ObjectOf<S, Root> = S extends { properties: infer P }
  ? Merged<
      { -readonly [K in keyof P as K & RequiredKeys<S>]: FromSchema<P[K], Root> } & {
        -readonly [K in keyof P as Exclude<K, RequiredKeys<S>>]?: FromSchema<P[K], Root>;
      } & (S extends { additionalProperties: true | object } ? Record<string, unknown> : unknown)
    >
  : S extends { additionalProperties: infer Value extends object }
    ? { [key: string]: FromSchema<Value, Root> }
    : S extends { anyOf: unknown } | { oneOf: unknown } | { allOf: unknown } | { $ref: unknown }
      ? unknown
      : Record<string, unknown>;

type Merged<T> = { [K in keyof T]: T[K] } & {};
