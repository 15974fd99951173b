import { isObject, type Json, type JsonObject, own, pointerSteps, pointerTo } from '../schema/json.ts';
import { type ApiDocument, isReference, listOr, objectOr, textOr } from './document.ts';

/** One of the schemas that a discriminator chooses from. */
export interface Variant {
  /** A reference, or a branch that is written in place. */
  schema: Json;
  /** The values of the tag that choose it. Empty if the tag can't be tied to it. */
  tags: string[];
  /** Whether the variant's own subtypes are in the list too, so that it stands for itself alone. */
  isExact: boolean;
}

export const tagNameOf = ({ discriminator }: JsonObject) =>
  textOr(isObject(discriminator) ? discriminator.propertyName : discriminator);

const unionOf = ({ oneOf, anyOf }: JsonObject) => listOr(oneOf ?? anyOf);
const referenceIn = (schema: Json) => textOr(objectOr(schema).$ref);

/** Finds what a schema with a discriminator stands for: the branches of its union, or else the schemas that extend it. */
export class Discriminators {
  readonly #document: ApiDocument;
  readonly #variants = new Map<JsonObject, Variant[]>();
  #children: Map<Json, string[]> | undefined;

  constructor(document: ApiDocument) {
    this.#document = document;
  }

  /** Empty if the schema stands only for itself. `reference` is how it was reached. */
  variantsOf(schema: JsonObject, reference: string | undefined): Variant[] {
    if (!tagNameOf(schema)) return [];
    let variants = this.#variants.get(schema);
    if (!variants) {
      variants = this.#findVariants(schema, this.#document.components.get(schema) ?? reference);
      this.#variants.set(schema, variants);
    }
    return variants;
  }

  /** Whether `child`, which has `parent` in its `allOf`, takes the parent's own fields and not the choice of variants. */
  inherits(child: JsonObject, parent: JsonObject): boolean {
    if (unionOf(parent).length)
      return this.variantsOf(parent, undefined).some(({ schema }) => this.#target(schema) === child);
    const sources = [child, ...listOr(child.allOf).map(objectOr)].filter((part) => part.$ref ?? part.properties);
    return sources.length > 1 || this.#document.components.has(child);
  }

  #findVariants(schema: JsonObject, self: string | undefined): Variant[] {
    const { mapping, defaultMapping } = objectOr(schema.discriminator);
    const branches = unionOf(schema);
    const found = new Map<Json, { schema: Json; mapped: string[] }>();
    const add = (variant: Json) => {
      const target = this.#target(variant);
      if (!found.has(target)) found.set(target, { schema: variant, mapped: [] });
      return found.get(target)?.mapped as string[];
    };
    const referTo = (target: string) => ({
      $ref: isReference(target) ? target : pointerTo(this.#document.schemasPointer, target),
    });

    for (const variant of branches.length ? branches : this.#descendantsOf(schema)) add(variant);
    for (const [tag, target] of Object.entries(objectOr(mapping))) {
      // Generators leave mappings to schemas that they did not write. The rest of the mapping is still good.
      if (this.#exists(referTo(textOr(target)).$ref)) add(referTo(textOr(target))).push(tag);
    }
    const fallback = textOr(defaultMapping) && referTo(textOr(defaultMapping));
    if (fallback) add(fallback);
    if (!branches.length && self && found.size && !mapping) add({ $ref: self });

    return Array.from(found, ([target, { schema: variant, mapped }]) => ({
      schema: variant,
      tags: fallback && this.#target(fallback) === target ? [] : this.#tagsFor(variant, schema, mapped),
      isExact: !branches.length || target === schema,
    }));
  }

  /** The mapped values, or else the variant's name; but none that would make a usable variant impossible to send. */
  #tagsFor(variant: Json, parent: JsonObject, mapped: string[]): string[] {
    const document = this.#document;
    const parts = document.flatten(variant);
    const target = objectOr(this.#target(variant));
    const alias = textOr(target['x-ms-discriminator-value'] ?? target['x-discriminator-value']);
    const name =
      alias || pointerSteps(document.components.get(target) ?? referenceIn(variant).replace(/^[^#]*/, '')).at(-1);
    const tagIn = ({ properties }: JsonObject) => own(objectOr(properties), tagNameOf(parent));
    if (parts.some((part) => part.additionalProperties === false && tagIn(part) === undefined)) return [];
    const tagSchemas = [parent, ...parts].flatMap((part) => document.flatten(tagIn(part)));
    const allows = (tag: string) =>
      tagSchemas.every(
        ({ type = 'string', readOnly, const: only = tag, enum: values = [tag] }) =>
          !readOnly && [type].flat().includes('string') && only === tag && listOr(values).includes(tag),
      );
    return (mapped.length || !name ? mapped : [name]).filter(allows);
  }

  #descendantsOf(ancestor: JsonObject): Json[] {
    this.#children ??= this.#indexChildren();
    const references = new Set(this.#children.get(ancestor));
    for (const reference of references) {
      for (const child of this.#children.get(this.#document.resolve(reference)) ?? []) references.add(child);
    }
    return Array.from(references, ($ref) => ({ $ref }));
  }

  #indexChildren(): Map<Json, string[]> {
    const children = new Map<Json, string[]>();
    for (const [schema, reference] of this.#document.components) {
      for (const part of listOr(objectOr(schema).allOf)) {
        if (referenceIn(part) && !this.#exists(referenceIn(part))) continue;
        const siblings = children.get(this.#target(part)) ?? [];
        siblings.push(reference);
        children.set(this.#target(part), siblings);
      }
    }
    return children;
  }

  #target(schema: Json): Json {
    return referenceIn(schema) ? this.#document.resolve(referenceIn(schema)) : schema;
  }

  #exists(reference: string): boolean {
    try {
      this.#document.resolve(reference);
      return true;
    } catch {
      return false;
    }
  }
}
