import { flatten, type Group, listsProperties } from './applicable.ts';
import { buildShape } from './build-shape.ts';
import { SchemaError } from './errors.ts';
import { isObject, type JsonObject } from './json.ts';
import { closingNode, type Node, objectNode } from './node.ts';
import { isPlainlySound } from './plain-schema.ts';
import { type ReadOptions, type Remark, SchemaReader } from './read.ts';
import { isMarkedSecret } from './secret-fields.ts';
import { resolve, type Shape } from './shape.ts';

type Options = ReadOptions & { role?: Schema['role'] };

/** A JSON Schema, read and checked once. */
export class Schema {
  readonly json: JsonObject;
  /** Arguments are an object with no stray key. A result is whatever its schema accepts. */
  readonly role: 'arguments' | 'result';
  /** An MCP server listed it. */
  readonly fromServer: boolean;
  readonly root: Node;
  /** The root, and what its role adds to it. */
  readonly rootGroup: Group;
  readonly marksSecrets: boolean;
  /** Departures from the standard that had only one reading. */
  readonly quirks: readonly Remark[];
  /** Keywords that mean nothing to us, with the first place of each. */
  readonly ignored: ReadonlyMap<string, string>;
  #shape: Shape | undefined;

  constructor(json: JsonObject, options: Options) {
    const { role = 'arguments' } = options;
    const { root, nodes, quirks, ignored } = new SchemaReader(json, options);
    this.json = json;
    this.role = role;
    this.fromServer = options.fromServer ?? false;
    this.root = root;
    this.rootGroup = role === 'result' ? [root] : asArguments(root);
    this.marksSecrets = nodes.some((node) => isMarkedSecret(node.json));
    this.quirks = quirks;
    this.ignored = ignored;
    if (isPlainlySound(root, nodes)) return;

    const isReferred = nodes.some((node) => node.ref === root);
    this.#shape = buildShape(this.rootGroup, isReferred);
    if (role === 'arguments' && resolve(this.#shape).kind === 'never') {
      throw new SchemaError(
        this.#shape.pointer,
        'No value can satisfy this, so the tool could never be called. Check its type, enum and required.',
      );
    }
  }

  /** A call is checked without it, so a tool that is never compiled seldom needs it. */
  get shape(): Shape {
    this.#shape ??= buildShape(this.rootGroup);
    return this.#shape;
  }
}

/** Reads a schema of any draft. Throws a `SchemaError` if it can't be used. */
export function readSchema(json: JsonObject, options: Options = {}): Schema {
  // ArkType's schemas are functions. The reader has a clearer error for those.
  if (!isObject(json) && typeof json !== 'function')
    throw new SchemaError('', 'Expected a JSON Schema, such as {"type": "object", "properties": {}}.');
  return new Schema(json, options);
}

/** A root that lists no properties takes no arguments, unless it declares itself a map. */
function asArguments(root: Node): Group {
  const group = flatten([root]);
  const other = group.find(({ types }) => types && !types.includes('object'));
  if (other) {
    throw new SchemaError(
      `${other.pointer}/type`,
      'Arguments are always an object. Use "type": "object", and make this a property of it.',
    );
  }
  if (root.types?.length === 1 && listsProperties(group)) return [root];
  const isMap = group.some((node) => node.propertyNames || node.patternProperties.length);
  return [root, isMap ? objectNode : closingNode];
}
