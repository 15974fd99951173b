import { isObject, type Json, type JsonObject, pointerSteps, put } from '../schema/json.ts';
import { sha256 } from '../tool/sha256.ts';
import { dependsOnSiblings, inheritedNames, NO_SIBLINGS, type Siblings, siblingsOf } from './all-of.ts';
import { constraintsOf, isCheckable } from './constraints.ts';
import { Discriminators, tagNameOf, type Variant } from './discriminators.ts';
import { type ApiDocument, listOr, OperationError, objectOr, textOr } from './document.ts';
import { isExclusive } from './one-of.ts';
import { toIdentifier } from './operations.ts';
import { SUBSCHEMAS } from './subschemas.ts';

const MAX_DEPTH = 128;
const MAX_SUBSCHEMAS = 50_000;
const BRANCHES = ['anyOf', 'oneOf', 'then', 'else'];

/** A schema that is referred to. It is converted once, and goes in the `$defs` of each tool that needs it. */
export interface Definition {
  name: string;
  convert(): Converted;
}

export interface Converted {
  schema: Json;
  /** The definitions that it refers to directly. */
  uses: Set<Definition>;
}

/** Where a subschema stands. */
interface Scope {
  /** Shared by all the subschemas of one conversion. `size` counts them. */
  output: { uses: Set<Definition>; size: number };
  depth: number;
  siblings: Siblings;
}

interface Origin {
  reference?: string;
  /** Its discriminator is ignored: a subtype is taking its fields, or it is itself one of the variants. */
  isExact?: boolean;
}

/** Turns the schemas of one document into JSON Schema 2020-12, as they apply to a request. */
export class SchemaConverter {
  readonly #document: ApiDocument;
  readonly #discriminators: Discriminators;
  readonly #definitions = new Map<string, Definition>();

  constructor(document: ApiDocument) {
    this.#document = document;
    this.#discriminators = new Discriminators(document);
  }

  /** A schema that is only a reference is replaced by its target, which is easier for a model to read. */
  convert(schema: Json): Converted {
    const reference = isObject(schema) && Object.keys(schema).length === 1 && textOr(schema.$ref);
    return reference ? this.#definition({ reference }).convert() : this.#convertRoot(schema, {});
  }

  #convertRoot(schema: Json, origin: Origin): Converted {
    const output = { uses: new Set<Definition>(), size: 0 };
    const converted = this.#convert(schema, { output, depth: 0, siblings: NO_SIBLINGS }, origin);
    return { schema: converted, uses: output.uses };
  }

  #definition({ reference, isExact }: Origin & { reference: string }): Definition {
    const target = this.#document.resolve(reference);
    const isBase = !!isExact && this.#discriminators.variantsOf(objectOr(target), reference).length > 0;
    const name = this.#nameOf(this.#document.components.get(target) ?? reference, isBase);
    let definition = this.#definitions.get(name);
    if (!definition) {
      let converted: Converted | undefined;
      definition = { name, convert: () => (converted ??= this.#convertRoot(target, { reference, isExact })) };
      this.#definitions.set(name, definition);
    }
    return definition;
  }

  /** It depends on the reference alone, so that a tool's fingerprint doesn't depend on which tool was used first. */
  #nameOf(reference: string, isBase: boolean): string {
    const { schemasPointer, schemas } = this.#document;
    const last = pointerSteps(`/${reference}`).at(-1) as string;
    const name = isBase ? `${last}_base` : last;
    const isPlain = reference === `${schemasPointer}/${last}` && /^[\w.-]+$/.test(last);
    if (isPlain && !(isBase && Object.hasOwn(schemas, name))) return name;
    return `${toIdentifier(name).slice(0, 60)}_${sha256(`${isBase} ${reference}`).slice(0, 8)}`;
  }

  #subschema(schema: Json | undefined, scope: Scope, isExact = false): Json {
    // A parser that has replaced references by their targets leaves cycles, which pass through the named schemas.
    const $ref = this.#document.components.get(schema ?? null);
    return this.#convert($ref ? { $ref } : schema, { ...scope, depth: scope.depth + 1 }, { isExact });
  }

  #convert(schema: Json | undefined, outer: Scope, origin: Origin): Json {
    if (!isObject(schema)) return typeof schema === 'boolean' ? schema : {};
    if (outer.depth > MAX_DEPTH || ++outer.output.size > MAX_SUBSCHEMAS) {
      throw new OperationError(
        `A schema has over ${MAX_DEPTH} levels or ${MAX_SUBSCHEMAS} parts, or holds itself. Use $ref.`,
      );
    }
    const isNullable = schema.nullable === true || schema['x-nullable'] === true;
    const reference = textOr(schema.$ref);
    const { description = null, writeOnly = null, deprecated = null } = schema;
    const fields = reference && this.#document.ignoresRefSiblings ? { description, writeOnly, deprecated } : schema;
    const scope = { ...outer, siblings: siblingsOf(this.#document, schema, outer.siblings) };
    const variants = this.#discriminators.variantsOf(fields, origin.reference);
    const isChoice = variants.length > 0 && !origin.isExact;
    const hasUnion = (fields.oneOf ?? fields.anyOf) !== undefined;

    // Each subtype brings the fields of its parent with it.
    const result =
      isChoice && !hasUnion ? constraintsOf({ description }) : this.#keywords(fields, scope, variants.length > 0);
    if (isChoice) result.anyOf = variants.map((variant) => this.#variant(variant, tagNameOf(fields), scope));
    if (reference) Object.assign(result, this.#reference({ reference, isExact: origin.isExact }, scope, result));
    return isNullable ? orNull(result) : result;
  }

  #keywords(schema: JsonObject, scope: Scope, skipsUnions: boolean): JsonObject {
    const result = constraintsOf(schema);
    const inPart = { ...scope, siblings: NO_SIBLINGS };
    for (const keyword in schema) {
      const holds = SUBSCHEMAS.get(keyword);
      const value = schema[keyword] as Json;
      if (!holds || value === null || (skipsUnions && (keyword === 'oneOf' || keyword === 'anyOf'))) continue;
      const inner = keyword === 'allOf' ? scope : BRANCHES.includes(keyword) ? inBranch(scope) : inPart;
      if (holds === 'map')
        result[keyword] = this.#namedSubschemas(keyword, objectOr(value), scope.siblings.readOnly, inPart);
      else if (!Array.isArray(value)) {
        if (holds === 'one') result[keyword] = this.#subschema(value, inner);
      } else if (value.length && (holds === 'list' || keyword === 'items')) {
        const inherits = (part: Json) => keyword === 'allOf' && this.#inherits(schema, part);
        result[keyword] = value.map((part) => this.#subschema(part, inner, inherits(part)));
      }
    }
    if (result.oneOf && !isExclusive(this.#document, listOr(schema.oneOf))) {
      if (result.anyOf) result.allOf = [...listOr(result.allOf), { anyOf: result.oneOf }];
      else result.anyOf = result.oneOf;
      delete result.oneOf;
    }
    const inherited = inheritedNames(schema, scope.siblings).map((name) => [name, {}]);
    if (inherited.length) result.properties = { ...Object.fromEntries(inherited), ...objectOr(result.properties) };
    // A common mistake: the values of a list's items are written on the list.
    if (result.type === 'array' && listOr(result.enum).some((value) => value !== null && !Array.isArray(value))) {
      result.items = { enum: result.enum as Json, ...objectOr(result.items) };
      delete result.enum;
    }
    const flagged = Object.entries(objectOr(schema.properties)).filter(([, part]) => objectOr(part).required === true);
    const required = [...listOr(schema.required).map(String), ...flagged.map(([name]) => name)];
    const writable = [...new Set(required)].filter((name) => !scope.siblings.readOnly.has(name));
    if (writable.length) result.required = writable;
    if (isObject(schema.dependentRequired)) result.dependentRequired = schema.dependentRequired;
    return result;
  }

  #namedSubschemas(keyword: string, schemas: JsonObject, readOnly: ReadonlySet<string>, scope: Scope): JsonObject {
    const result: JsonObject = {};
    for (const name of Object.keys(schemas)) {
      const schema = schemas[name] as Json;
      if (keyword === 'patternProperties' && !isCheckable(name)) {
        throw new OperationError("A pattern in patternProperties can't be checked in linear time. Simplify it.");
      }
      const isLeftOut = Array.isArray(schema) || (keyword === 'properties' && readOnly.has(name));
      if (!isLeftOut) put(result, name, this.#subschema(schema, scope));
    }
    return result;
  }

  #inherits(child: JsonObject, part: Json): boolean {
    const reference = textOr(objectOr(part).$ref);
    const parent = objectOr(reference ? this.#document.resolve(reference) : part);
    return !!tagNameOf(parent) && this.#discriminators.inherits(child, parent);
  }

  /** The keywords that make `beside` refer to a schema. */
  #reference(origin: Origin & { reference: string }, scope: Scope, beside: JsonObject): JsonObject {
    const target = this.#document.resolve(origin.reference);
    if (dependsOnSiblings(this.#document, target, scope.siblings)) {
      return { allOf: [this.#convert(target, { ...scope, depth: scope.depth + 1 }, origin), ...listOr(beside.allOf)] };
    }
    const definition = this.#definition(origin);
    scope.output.uses.add(definition);
    return { $ref: `#/$defs/${definition.name}` };
  }

  /** Variants often overlap, and only the tag tells them apart. So they go in an `anyOf`, each with its own tags. */
  #variant({ schema, tags, isExact }: Variant, tagName: string, scope: Scope): Json {
    const converted = this.#subschema(schema, inBranch(scope), isExact);
    if (!tags.length) return converted;
    scope.output.size += 2;
    return { allOf: [converted], properties: { [tagName]: { type: 'string', enum: tags } }, required: [tagName] };
  }
}

const inBranch = (scope: Scope): Scope => ({ ...scope, siblings: { ...scope.siblings, parts: [] } });

/** OpenAPI's `nullable`. Authors seldom add `null` to an `enum` beside it, but they mean it. */
function orNull(schema: JsonObject): JsonObject {
  if (['$ref', 'allOf', 'anyOf', 'oneOf', 'not', 'const'].some((keyword) => keyword in schema)) {
    const { description, ...rest } = schema;
    return { ...(description && { description }), anyOf: [rest, { type: 'null' }] };
  }
  if (schema.type) schema.type = [...new Set([schema.type, 'null'].flat())];
  if (schema.enum) schema.enum = [...new Set([...listOr(schema.enum), null])];
  return schema;
}
