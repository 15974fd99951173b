import { isSecretField } from '../gate/secrets/fields.ts';
import { formatPath } from '../schema/json.ts';
import { resolve, type Shape } from '../schema/shape.ts';
import type { ToolDefinition } from '../tool/tool.ts';

export const MAX_FIELDS = 20_000;

/** One place in the arguments. A union's branches share a path, so several fields may have the same one. */
export interface Field {
  /** Such as `stops[].town`. Empty for the arguments as a whole. */
  path: string;
  shape: Shape;
  /** The shape, and every reference and branch that it leads to at this same place. */
  layers: Shape[];
  /** Set for a property. */
  key?: string;
  required: boolean;
  parent?: Field;
}

export const ITEM_STEP = '[]';
export const OTHER_KEY_STEP = '.*';

export function keyStep(key: string): string {
  const step = formatPath([key]);
  return step.startsWith('[') ? step : `.${step}`;
}

/** Turns joined steps, such as `.stops[].town`, into a path by dropping the leading dot. */
export function pathOf(steps: string): string {
  return steps.replace(/^\./, '');
}

/** The arguments and all their parts, each before its own parts, up to `MAX_FIELDS`. Recursion is followed once. */
export function fieldsOf(root: Shape): Field[] {
  const fields: Field[] = [];
  const open = new Set<Shape>();

  function visit(shape: Shape, path: string, parent?: Field, key?: string, required = false): void {
    if (fields.length >= MAX_FIELDS || resolve(shape).kind === 'never') return;
    const field: Field = { path, shape, layers: layersOf(shape), key, required, parent };
    fields.push(field);
    const part = (inner: Shape, step: string) => visit(inner, pathOf(path + step), field);
    const unopened = field.layers.filter((layer) => !open.has(layer));
    for (const layer of unopened) open.add(layer);
    for (const layer of unopened) {
      if (layer.kind === 'object') {
        for (const { key, shape, required } of layer.properties) {
          visit(shape, pathOf(path + keyStep(key)), field, key, required);
        }
        for (const map of layer.maps) part(map.shape, OTHER_KEY_STEP);
      } else if (layer.kind === 'array') {
        for (const [i, item] of layer.prefix.entries()) part(item, `[${i}]`);
        part(layer.items, ITEM_STEP);
      }
    }
    for (const layer of unopened) open.delete(layer);
  }

  visit(root, '');
  return fields;
}

function layersOf(shape: Shape): Shape[] {
  if (shape.kind !== 'ref' && shape.kind !== 'union') return [shape];
  const layers = new Set<Shape>([shape]);
  for (const layer of layers) {
    if (layer.kind === 'ref') layers.add(layer.definition.shape);
    else if (layer.kind === 'union') for (const branch of layer.branches) layers.add(branch);
  }
  return [...layers];
}

/** The field's descriptions, joined. */
export function descriptionOf({ layers }: Field): string {
  if (layers.length === 1) return layers[0]?.description?.trim() ?? '';
  return [...new Set(layers.flatMap(({ description }) => description?.trim() || []))].join('\n');
}

/** Whether the field's value is kept off the record. */
export function isSecret(tool: ToolDefinition, { key, layers }: Field): boolean {
  return isSecretField(
    tool,
    key,
    layers.map(({ written }) => written),
  );
}
