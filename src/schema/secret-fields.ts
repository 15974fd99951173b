import { type Group, leftoverSchemas, possibleGroups, schemasFor } from './applicable.ts';
import { TooCostly } from './errors.ts';
import type { Json, JsonObject, Path } from './json.ts';
import type { Node } from './node.ts';

export function isMarkedSecret(schema: JsonObject): boolean {
  return schema.writeOnly === true || schema.format === 'password';
}

/** Where `value` has a field that the schema marks as secret, in any branch. The value need not be valid. */
export function markedSecrets(schema: { root: Node; marksSecrets: boolean }, value: Json): Path[] {
  const paths: Path[] = [];
  const visit = (part: Json, nodes: Node[], path: Path) => {
    const groups = possibleGroups(nodes);
    const marked = groups.some((group) => group.some(({ json }) => isMarkedSecret(json)));
    // A value of the wrong type, such as an object sent as JSON text, may hold the secrets meant for its parts.
    const misshapen = typeof part === 'string' && /^\s*[{[]/.test(part) && holdsSecret(nodes);
    if (marked || misshapen) paths.push(path);
    else if (typeof part === 'object' && part !== null && nodes.length) {
      for (const step of Array.isArray(part) ? part.keys() : Object.keys(part)) {
        const schemas = schemasAt(groups, step);
        if (schemas) visit((part as JsonObject)[step] as Json, schemas, [...path, step]);
        else paths.push([...path, step]);
      }
    }
  };
  if (schema.marksSecrets) visit(value, [schema.root], []);
  return paths;
}

/** Gives nothing for a key that is too costly to match against `patternProperties`, and so may be that of a secret. */
function schemasAt(groups: readonly Group[], step: string | number): Node[] | undefined {
  try {
    return groups.flatMap((group) => {
      const given = schemasFor(group, step);
      return given.length ? given : leftoverSchemas(group);
    });
  } catch (error) {
    if (error instanceof TooCostly) return undefined;
    throw error;
  }
}

function holdsSecret(roots: Node[]): boolean {
  const nodes = new Set(roots);
  for (const root of nodes) {
    for (const node of possibleGroups([root]).flat()) {
      if (isMarkedSecret(node.json)) return true;
      const parts = [
        ...(node.properties?.values() ?? []),
        ...node.patternProperties.map(([, part]) => part),
        ...node.prefixItems,
      ];
      for (const part of [...parts, node.additionalProperties, node.items]) if (part) nodes.add(part);
    }
  }
  return false;
}
