import { SchemaError } from './errors.ts';
import { isObject, type Json, type JsonObject, pointerSteps, pointerTo, valueAt } from './json.ts';

/** A schema with a URI of its own, and the names declared in it. */
export interface Resource {
  uri: string;
  root: Located;
  anchors: Map<string, Located>;
  /** A `$recursiveAnchor` has the empty name. */
  dynamicAnchors: Map<string, Located>;
}

export interface Located {
  json: Json;
  pointer: string;
}

const HOLD_DATA = new Set(['const', 'enum', 'default', 'examples', 'example']);
const HOLD_NAMED_SCHEMAS = new Set([
  'properties',
  'patternProperties',
  'dependentSchemas',
  'dependencies',
  '$defs',
  'definitions',
]);
const ROOT_URI = 'https://schema.invalid/';

/** Drafts 4 to 7 ignore whatever stands beside a `$ref`. */
export function isOldDraft(schema: JsonObject): boolean {
  return typeof schema.$schema === 'string' && /draft-0[3-7]/.test(schema.$schema);
}

/** Finds what a reference points at, in one document and in those handed in with it. Nothing is ever fetched. */
export class References {
  readonly resources = new Map<string, Resource>();
  readonly #resourceOf = new Map<Json, Resource>();
  readonly #oldDraft: boolean;

  constructor(root: JsonObject, documents: Record<string, Json>) {
    this.#oldDraft = isOldDraft(root);
    for (const [uri, json] of [[ROOT_URI, root] as const, ...Object.entries(documents)]) {
      this.#scan(json, '', this.#open(uri, { json, pointer: '' }));
    }
  }

  resourceOf(json: Json): Resource {
    return this.#resourceOf.get(json) ?? (this.resources.get(ROOT_URI) as Resource);
  }

  /** `anchor` is set if the target is a dynamic anchor. */
  resolve(reference: string, from: JsonObject, pointer: string): Located & { anchor?: string } {
    const [uri, fragment] = split(reference, this.resourceOf(from).uri);
    const resource = this.resources.get(uri);
    if (!resource) {
      throw new SchemaError(
        pointer,
        `"${reference}" is outside this schema, and nothing is fetched. Copy its target into $defs.`,
      );
    }
    // Generators give every subschema an id, and still mean "#/definitions/x" from the top.
    const target =
      locate(resource, fragment) ??
      (reference.startsWith('#/') ? locate(this.resources.get(ROOT_URI) as Resource, fragment) : undefined);
    if (!target)
      throw new SchemaError(pointer, `"${reference}" points at nothing. Add its target, or correct the reference.`);
    return resource.dynamicAnchors.has(fragment) ? { ...target, anchor: fragment } : target;
  }

  #open(uri: string, root: Located): Resource {
    const resource: Resource = { uri, root, anchors: new Map(), dynamicAnchors: new Map() };
    if (!this.resources.has(uri)) this.resources.set(uri, resource);
    return resource;
  }

  #scan(json: Json | undefined, pointer: string, outer: Resource): void {
    if (typeof json !== 'object' || json === null || this.#resourceOf.has(json)) return;
    const resource = isObject(json) ? this.#declare(json, pointer, outer) : outer;
    this.#resourceOf.set(json, resource);
    for (const [keyword, value] of Object.entries(json)) {
      if (typeof value !== 'object' || HOLD_DATA.has(keyword)) continue;
      const place = pointerTo(pointer, keyword);
      if (HOLD_NAMED_SCHEMAS.has(keyword) && isObject(value)) {
        for (const [name, schema] of Object.entries(value)) this.#scan(schema, pointerTo(place, name), resource);
      } else this.#scan(value, place, resource);
    }
  }

  /** Takes note of the names that a subschema gives itself, and returns the resource that it is in. */
  #declare(json: JsonObject, pointer: string, outer: Resource): Resource {
    const here = { json, pointer };
    const id = this.#oldDraft ? json.$ref === undefined && (json.$id ?? json.id) : json.$id;
    let resource = outer;
    if (typeof id === 'string') {
      const [uri, fragment] = split(id, outer.uri);
      if (uri !== outer.uri) resource = this.#open(uri, here);
      if (uri !== outer.uri && outer.root.json === json) this.resources.set(outer.uri, resource);
      if (fragment) resource.anchors.set(fragment, here);
    }
    if (typeof json.$anchor === 'string') resource.anchors.set(json.$anchor, here);
    if (typeof json.$dynamicAnchor === 'string') resource.dynamicAnchors.set(json.$dynamicAnchor, here);
    if (json.$recursiveAnchor === true) resource.dynamicAnchors.set('', here);
    return resource;
  }
}

function split(reference: string, base: string): [uri: string, fragment: string] {
  const [address = '', ...rest] = reference.split('#');
  const uri = address ? (URL.canParse(address, base) ? new URL(address, base).href : address) : base;
  const fragment = rest.join('#');
  try {
    return [uri, decodeURIComponent(fragment)];
  } catch {
    return [uri, fragment];
  }
}

function locate({ root, anchors, dynamicAnchors }: Resource, fragment: string): Located | undefined {
  if (fragment && !fragment.startsWith('/')) return anchors.get(fragment) ?? dynamicAnchors.get(fragment);
  const json = valueAt(root.json, pointerSteps(fragment));
  return json === undefined ? undefined : { json, pointer: root.pointer + fragment };
}
