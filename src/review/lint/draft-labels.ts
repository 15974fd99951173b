import type { Label, Labels } from '../../gate/policy/types.ts';
import { definitionFault, outputSchemaOf, schemaOf } from '../../tool/schemas.ts';
import type { ToolDefinition } from '../../tool/tool.ts';
import { type Field, fieldsOf } from '../fields.ts';
import { destinationKindOf, idKindOf, isSetByOutsiders, keysTo } from './destinations.ts';
import { destinationsOf } from './labels.ts';

type Kinds = [path: string, kind: string][];

/** Labels guessed from the names in the schemas, for a person to correct. Only a tool with an `outputSchema` vouches. */
export function draftLabels(definitions: Iterable<ToolDefinition>): Labels {
  const tools = [...definitions].filter((tool) => !definitionFault(tool));
  const targets = tools.map(targetsOf);
  const wanted = new Set(targets.flat().map(([, kind]) => kind));
  const labels = tools.flatMap((tool, i): [string, Label][] => {
    const parts = { targets: targets[i] ?? [], vouches: vouchesOf(tool).filter(([, kind]) => wanted.has(kind)) };
    const filled = Object.entries(parts).filter(([, kinds]) => kinds.length > 0);
    const label = Object.fromEntries(filled.map(([field, kinds]) => [field, Object.fromEntries(kinds)]));
    return filled.length > 0 ? [[tool.name, label]] : [];
  });
  return Object.fromEntries(labels);
}

function targetsOf(tool: ToolDefinition): Kinds {
  const fields = fieldsOf(schemaOf(tool).shape);
  const destinations = new Map(destinationsOf(tool.effect, fields).map(({ field, kind }) => [field, kind]));
  const isWrite = tool.effect !== 'read';
  return kindsOf(fields, (field) => destinations.get(field) ?? (isWrite ? idKindOf(tool.name, field) : undefined));
}

function vouchesOf(tool: ToolDefinition): Kinds {
  const schema = outputSchemaOf(tool);
  const fields = schema ? fieldsOf(schema.shape).filter((field) => !isSetByOutsiders(tool.name, keysTo(field))) : [];
  // A URL in a result is too often somebody else's.
  const kinds = kindsOf(fields, (field) => destinationKindOf(field) ?? idKindOf(tool.name, field));
  return kinds.filter(([, kind]) => kind !== 'url');
}

function kindsOf(fields: readonly Field[], kindOf: (field: Field) => string | undefined): Kinds {
  return fields.flatMap((field): Kinds => {
    const [keys, kind] = [keysTo(field), kindOf(field)];
    // A path can't name a key that has a dot or a bracket.
    return kind && keys.length > 0 && keys.every((key) => /^[^.[]+$/.test(key)) ? [[keys.join('.'), kind]] : [];
  });
}

/** The draft as lines of a policy file. */
export function draftAsYaml(labels: Labels): string[] {
  const text = (name: string) => (/^(?!(true|false|null)$)[a-z][\w.-]*$/i.test(name) ? name : JSON.stringify(name));
  const mapping = (value: object): string =>
    `{ ${Object.entries(value)
      .map(([key, part]) => `${text(key)}: ${typeof part === 'string' ? text(part) : mapping(part)}`)
      .join(', ')} }`;
  const lines = Object.entries(labels).map(([tool, label]) => `  ${text(tool)}: ${mapping(label)}`);
  return [
    '# A draft, guessed from names. Check each line, and keep under `vouches` only the fields that no outsider can set.',
    lines.length > 0 ? 'provenance:' : 'provenance: {}',
    ...lines,
  ];
}
