import { flatten, type Group, listsProperties } from './applicable.ts';
import { buildShape } from './build-shape.ts';
import { SchemaError } from './errors.ts';
import { isObject, type JsonObject } from './json.ts';
import { closingNode, type Node, objectNode } from './node.ts';
import { type ReadOptions, type Remark, SchemaReader } from './read.ts';
import { isMarkedSecret } from './secret-fields.ts';
import { resolve, type Shape } from './shape.ts';

export { SchemaError };

/** A JSON Schema, read and checked once. */
export interface Schema {
  json: JsonObject;
  /** Arguments are an object with no stray key. A result is whatever its schema accepts. */
  role: 'arguments' | 'result';
  root: Node;
  /** The root, and what its role adds to it. */
  rootGroup: Group;
  shape: Shape;
  marksSecrets: boolean;
  /** Departures from the standard that had only one reading. */
  quirks: readonly Remark[];
  /** Keywords that mean nothing to us, with the first place of each. */
  ignored: ReadonlyMap<string, string>;
}

/** Reads a schema of any draft. Throws a `SchemaError` if it can't be used. */
export function readSchema(json: JsonObject, options: ReadOptions & { role?: Schema['role'] } = {}): Schema {
  const { role = 'arguments' } = options;
  // ArkType's schemas are functions. The reader has a clearer error for those.
  if (!isObject(json) && typeof json !== 'function')
    throw new SchemaError('', 'Expected a JSON Schema, such as {"type": "object", "properties": {}}.');
  const { root, nodes, quirks, ignored } = new SchemaReader(json, options);
  const rootGroup = role === 'result' ? [root] : asArguments(root);
  const shape = buildShape(
    rootGroup,
    nodes.some((node) => node.ref === root),
  );
  if (role === 'arguments' && resolve(shape).kind === 'never') {
    throw new SchemaError(
      shape.pointer,
      'No value can satisfy this, so the tool could never be called. Check its type, enum and required.',
    );
  }
  return {
    json,
    role,
    root,
    rootGroup,
    shape,
    marksSecrets: nodes.some((node) => isMarkedSecret(node.json)),
    quirks,
    ignored,
  };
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
