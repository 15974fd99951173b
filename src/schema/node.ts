import type { Bound } from './bounds.ts';
import type { Json, JsonObject, JsonType } from './json.ts';
import type { Pattern } from './pattern.ts';

export interface Union {
  id: number;
  keyword: 'anyOf' | 'oneOf';
  branches: Node[];
}

/** Shared by every list that has nothing in it. */
export const NONE: readonly never[] = [];

let lastId = 0;
export const nextId = () => ++lastId;

/** One subschema of any draft, read into the terms of 2020-12, with references linked. */
export class Node {
  readonly id = nextId();
  readonly pointer: string;
  /** As the author wrote it. */
  readonly json: JsonObject;

  /** `title`, `default`, `examples` and the like. */
  annotations?: JsonObject;

  /** An empty list allows no value. */
  types?: readonly JsonType[];
  values?: readonly Json[];
  bounds: readonly Bound[] = NONE;

  properties?: Map<string, Node>;
  patternProperties: readonly [Pattern, Node][] = NONE;
  additionalProperties?: Node;
  unevaluatedProperties?: Node;
  propertyNames?: Node;
  required: readonly string[] = NONE;
  dependentRequired: readonly [string, string[]][] = NONE;
  dependentSchemas: readonly [string, Node][] = NONE;

  prefixItems: readonly Node[] = NONE;
  items?: Node;
  unevaluatedItems?: Node;
  contains?: { node: Node; min: number; max: number };

  ref?: Node;
  /** A `$dynamicRef` whose target depends on the way that led here. */
  dynamicRef?: { anchor: string; fallback: Node };
  /** The dynamic anchors of the resource that this node is in. */
  anchors?: Map<string, Node>;
  allOf: readonly Node[] = NONE;
  unions: readonly Union[] = NONE;
  not?: Node;
  if?: Node;
  then?: Node;
  else?: Node;

  /** Whether it has a constraint of its own, other than through `$ref`, `allOf` or a union. */
  asserts = false;
  /** Whether other nodes apply to the same value. */
  delegates = false;
  /** Makes unnamed keys stray, though it lists no property. */
  closes = false;

  constructor(pointer: string, json: JsonObject) {
    this.pointer = pointer;
    this.json = json;
  }

  get allowsNothing(): boolean {
    return this.types?.length === 0;
  }
}

/** The nodes that may apply to the same value as this one. */
export function delegatesOf(node: Node): Node[] {
  return [
    node.ref,
    node.dynamicRef?.fallback,
    ...node.allOf,
    ...node.unions.flatMap((union) => union.branches),
    ...node.dependentSchemas.map(([, schema]) => schema),
    node.not,
    node.if,
    node.then,
    node.else,
  ].filter((delegate) => delegate !== undefined);
}

/** Adds that a value is an object. */
export const objectNode: Node = Object.assign(new Node('', {}), { types: ['object'], asserts: true });

/** Adds that a value is an object in which every key must be named. */
export const closingNode: Node = Object.assign(new Node('', {}), { types: ['object'], asserts: true, closes: true });
