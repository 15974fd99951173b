import { isMisspelling } from '../schema/nearest.ts';
import type { Pattern } from '../schema/pattern.ts';
import type { Schema } from '../schema/schema.ts';
import { outputSchemaOf, schemaOf } from './schemas.ts';
import type { ToolDefinition } from './tool.ts';

/**
 * Says which name in `secrets` can match no field, if the schemas can tell. A result with no schema, or a free-form
 * value, may have any field, so there only a misspelling of a declared field is a fault.
 */
export function secretNameFault(definition: ToolDefinition): string | undefined {
  const { secrets } = definition;
  if (!secrets?.length) return undefined;
  const output = outputSchemaOf(definition);
  const { names, patterns, open } = fieldsIn(output ? [schemaOf(definition), output] : [schemaOf(definition)]);
  const lastStep = (path: string) => path.slice(path.lastIndexOf('.') + 1);
  const matches = (secret: string, name: string) => secret === name || secret.endsWith(`.${name}`);
  const unlisted = names.filter((name) => !secrets.some((secret) => matches(secret, name)));

  for (const secret of secrets) {
    if (names.some((name) => matches(secret, name)) || patterns.some(({ test }) => test(lastStep(secret)))) continue;
    const meant = unlisted.find((name) => isMisspelling(lastStep(secret), name));
    if (meant === undefined && (open || !output)) continue;
    const fix = meant === undefined ? 'Correct or remove it.' : `Did you mean "${meant}"?`;
    return `"secrets" has "${secret}", which is no field of its schemas. ${fix} If the result has that field, declare it in outputSchema.`;
  }
  return undefined;
}

/** The keys that values of these schemas can have, at any depth. With `open`, they can have any other too. */
function fieldsIn(schemas: Schema[]): { names: string[]; patterns: Pattern[]; open: boolean } {
  const names = new Set<string>();
  const patterns: Pattern[] = [];
  let open = false;
  const shapes = new Set(schemas.map(({ shape }) => shape));
  for (const shape of shapes) {
    if (shape.kind === 'any') open = true;
    else if (shape.kind === 'ref') shapes.add(shape.definition.shape);
    else if (shape.kind === 'union') for (const branch of shape.branches) shapes.add(branch);
    else if (shape.kind === 'array') for (const item of [...shape.prefix, shape.items]) shapes.add(item);
    else if (shape.kind === 'object') {
      for (const part of [...shape.properties, ...shape.maps]) shapes.add(part.shape);
      for (const { key } of shape.properties) names.add(key);
      for (const { keys } of shape.maps) {
        if (keys) patterns.push(keys);
        else open = true;
      }
    }
  }
  return { names: [...names], patterns, open };
}
