import { SchemaError } from './errors.ts';
import { isObject, type Json, type JsonObject, own } from './json.ts';
import { ANNOTATIONS, CHECKS, COMBINERS, COMPANIONS, type Reader, STRUCTURE } from './keywords.ts';
import { delegatesOf, Node, nextId } from './node.ts';
import { type Pattern, type PatternOptions, readPattern } from './pattern.ts';
import { isOldDraft, type Located, References, type Resource } from './references.ts';

const MAX_SUBSCHEMAS = 50_000;
const MAX_NESTING = 128;
const MAX_DELEGATION = 64;

export interface ReadOptions extends PatternOptions {
  /** Picks the subschemas whose `format` is told to the model and not checked. */
  skipFormat?: (subschema: JsonObject) => boolean;
  /** Other documents that references may point into, by URI. */
  documents?: Record<string, Json>;
}

export interface Remark {
  pointer: string;
  message: string;
}

type Link = [from: Node, reference: string, pointer: string, dynamic: boolean];

const DELEGATING = ['$dynamicRef', '$recursiveRef', 'not', 'if', 'dependencies', 'dependentSchemas'];
const KEYWORDS = new Map(
  Object.entries({ ...CHECKS, ...STRUCTURE, ...COMBINERS }).map(([keyword, read]) => {
    const combines = keyword in COMBINERS;
    return [keyword, { read, asserts: !combines, delegates: combines || DELEGATING.includes(keyword) }];
  }),
);

/** Reads one document into linked nodes. Throws a `SchemaError` at its first fault. */
export class SchemaReader implements Reader {
  readonly root: Node;
  readonly nodes: Node[] = [];
  readonly quirks: Remark[] = [];
  /** Keywords that mean nothing to us, with the first place of each. */
  readonly ignored = new Map<string, string>();

  readonly #json: JsonObject;
  readonly #options: ReadOptions;
  readonly #oldDraft: boolean;
  readonly #checks: boolean;
  readonly #byJson = new Map<Json, Node>();
  readonly #links: Link[] = [];
  #nesting = 0;

  constructor(json: JsonObject, options: ReadOptions) {
    this.#json = json;
    this.#options = options;
    this.#oldDraft = isOldDraft(json);
    this.#checks = !options.documents || hasValidationVocabulary(own(options.documents, String(json.$schema)));
    this.root = this.read(json, '');
    if (this.#links.length) this.#link();
  }

  read(json: Json | undefined, pointer: string): Node {
    if (this.nodes.length >= MAX_SUBSCHEMAS) {
      throw new SchemaError(
        '',
        `The schema has more than ${MAX_SUBSCHEMAS} subschemas. Split the tool, or share repeated parts through $defs.`,
      );
    }
    if (isLibrarySchema(json)) {
      throw new SchemaError(
        pointer,
        "This is a library's schema, where JSON Schema is expected. Write the whole schema with that library, as in z.object({ ... }), and give it to defineTool.",
      );
    }
    if (typeof json !== 'boolean' && !isObject(json)) {
      throw new SchemaError(
        pointer,
        `Expected a schema, such as {"type": "string"}, but found ${JSON.stringify(json)?.slice(0, 60)}.`,
      );
    }
    let node = new Node(pointer, isObject(json) ? json : {});
    this.nodes.push(node);
    if (json === false) forbidAll(node);
    if (!isObject(json)) return node;
    if (++this.#nesting > MAX_NESTING) {
      throw new SchemaError('', `The schema is nested more than ${MAX_NESTING} deep. Write recursion with $ref.`);
    }
    this.#readKeywords(node);
    this.#nesting--;
    // How Zod 3 and Go's generators spell `false`.
    if (node.not && !node.not.asserts && !node.not.delegates) forbidAll(node);
    if (json.nullable === true) node = orNull(node);
    this.#byJson.set(json, node);
    return node;
  }

  pattern(source: string, pointer: string): Pattern {
    return readPattern(source, pointer, this.#options);
  }

  checksFormat(node: Node): boolean {
    return !this.#options.skipFormat?.(node.json);
  }

  refer(node: Node, reference: string, pointer: string, dynamic: boolean): void {
    this.#links.push([node, reference, pointer, dynamic]);
  }

  quirk(pointer: string, message: string): void {
    this.quirks.push({ pointer, message });
  }

  #readKeywords(node: Node): void {
    const { json, pointer } = node;
    const refOnly = this.#oldDraft && json.$ref !== undefined;
    for (const keyword in json) {
      const value = json[keyword];
      if (value === undefined || COMPANIONS.has(keyword)) continue;
      const known = KEYWORDS.get(keyword);
      if (known && !(refOnly && keyword !== '$ref') && (this.#checks || !(keyword in CHECKS))) {
        // Serialisers write null for a keyword that was never set.
        if (value === null && keyword !== 'const') continue;
        known.read(node, value, `${pointer}/${keyword}`, this);
        node.asserts ||= known.asserts;
        node.delegates ||= known.delegates;
      } else if (ANNOTATIONS.has(keyword)) {
        node.annotations ??= {};
        node.annotations[keyword] = value;
      } else if (!this.ignored.has(keyword)) this.ignored.set(keyword, pointer);
    }
  }

  /** Definitions are read when first referred to, so a broken one that nothing uses does no harm. */
  #link(): void {
    const references = new References(this.#json, this.#options.documents ?? {});
    const nodeAt = ({ json, pointer }: Located) => this.#byJson.get(json) ?? this.read(json, pointer);
    const anchorsIn = new Map<Resource, Map<string, Node>>();
    const links: [from: Node, to: Node, dynamicAnchor?: string][] = [];

    // Reading a target adds nodes and links, which these loops then reach too.
    let linked = 0;
    for (const node of this.nodes) {
      const resource = references.resourceOf(node.json);
      if (resource.dynamicAnchors.size && !anchorsIn.has(resource)) {
        anchorsIn.set(resource, new Map([...resource.dynamicAnchors].map(([name, place]) => [name, nodeAt(place)])));
      }
      for (; linked < this.#links.length; linked++) {
        const [from, reference, pointer, dynamic] = this.#links[linked] as Link;
        const target = references.resolve(reference, from.json, pointer);
        links.push([from, nodeAt(target), dynamic ? target.anchor : undefined]);
      }
    }
    const hasRivals = (anchor: string) => [...anchorsIn.values()].filter((anchors) => anchors.has(anchor)).length > 1;
    for (const [from, to, anchor] of links) {
      if (anchor !== undefined && hasRivals(anchor)) from.dynamicRef = { anchor, fallback: to };
      else if (from.ref) from.allOf = [...from.allOf, to];
      else from.ref = to;
    }
    if (this.nodes.some((node) => node.dynamicRef)) {
      for (const node of this.nodes) node.anchors = anchorsIn.get(references.resourceOf(node.json));
    }
    refuseLoops(this.nodes);
  }
}

function hasValidationVocabulary(metaschema: Json | undefined): boolean {
  if (!isObject(metaschema) || !isObject(metaschema.$vocabulary)) return true;
  return Object.keys(metaschema.$vocabulary).some((uri) => uri.endsWith('/validation'));
}

/**
 * Zod's or Valibot's own object has a `type`, so it would pass for JSON Schema, with all its checks lost.
 * The JSON Schema that Zod emits has a `~standard` too, but hidden, on a plain object.
 */
function isLibrarySchema(value: unknown): boolean {
  if (!(value instanceof Object && '~standard' in value)) return false;
  return Object.getPrototypeOf(value) !== Object.prototype || Object.keys(value).includes('~standard');
}

function forbidAll(node: Node): void {
  node.types = [];
  node.asserts = true;
}

/** OpenAPI's `nullable`. */
function orNull(node: Node): Node {
  if (!node.delegates) {
    node.types &&= [...new Set([...node.types, 'null' as const])];
    node.values &&= [...new Set([...node.values, null])];
    return node;
  }
  const nothing = Object.assign(new Node(node.pointer, { type: 'null' }), { types: ['null'], asserts: true });
  const either = new Node(node.pointer, {});
  either.unions = [{ id: nextId(), keyword: 'anyOf', branches: [node, nothing] }];
  either.delegates = true;
  return either;
}

/** References that lead back to their start without entering a property or an item would be followed for ever. */
function refuseLoops(nodes: Node[]): void {
  const heights = new Map<Node, number>();
  const heightOf = (node: Node, depth: number): number => {
    if (!node.delegates) return 0;
    if (heights.get(node) === Infinity) {
      throw new SchemaError(
        node.pointer,
        'These references form a loop that never reaches a value. Let the recursion pass through a property or an item.',
      );
    }
    if (!heights.has(node) && depth <= MAX_DELEGATION) {
      heights.set(node, Infinity);
      heights.set(node, 1 + delegatesOf(node).reduce((most, next) => Math.max(most, heightOf(next, depth + 1)), 0));
    }
    const height = heights.get(node) ?? Infinity;
    if (height <= MAX_DELEGATION) return height;
    throw new SchemaError(
      node.pointer,
      `More than ${MAX_DELEGATION} references and combinations follow one another here. Flatten them.`,
    );
  };
  for (const node of nodes) heightOf(node, 0);
}
