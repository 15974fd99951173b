// Arguments that the gate fills in. The registry lists a copy of such a tool whose schema lacks them.
import { isObject, type Json, type JsonObject, pointerSteps, valueAt } from '../../schema/json.ts';
import { resolve, type Shape } from '../../schema/shape.ts';
import { schemaOf, trust } from '../../tool/schemas.ts';
import type { Tool } from '../../tool/tool.ts';
import type { NamedInjection } from './types.ts';

export interface Injected {
  /** The tool as its author defined it. */
  whole: Tool;
  /** For each argument that is filled in, what fills it. */
  fields: ReadonlyMap<string, NamedInjection>;
}

const injected = new WeakMap<Tool, Injected>();

export const injectedInto = (tool: Tool): Injected | undefined => injected.get(tool);

/** The tool whose schema has every argument that the handler gets. */
export const wholeTool = (tool: Tool): Tool => injected.get(tool)?.whole ?? tool;

/** The arguments that the model, or an approver, may give. */
export function withoutInjected(tool: Tool, args: JsonObject): JsonObject {
  const fields = injected.get(tool)?.fields;
  return fields ? without(args, [...fields.keys()]) : args;
}

/** Why arguments from the model, or from an approver, are invalid if they have one that is injected. */
export function refusalIfSupplied(tool: Tool, args: JsonObject) {
  const fields = [...(injected.get(tool)?.fields.keys() ?? [])].filter((key) => Object.hasOwn(args, key));
  const error = `Leave out ${fields.join(', ')}, which is filled in for you. Nothing ran.`;
  return fields.length > 0 ? { fields, error, recordedError: error } : undefined;
}

/** An empty text, as of a variable that is not set, might stand for every account. */
export const isMissing = (value: unknown) => value === undefined || value === null || value === '';

export const declares = (tool: Tool, key: string) => hasProperty(schemaOf(tool).shape, key);

function hasProperty(given: Shape, key: string): boolean {
  const shape = resolve(given);
  if (shape.kind === 'union') return shape.branches.some((branch) => hasProperty(branch, key));
  return shape.kind === 'object' && shape.properties.some((property) => property.key === key);
}

/** The tool as a model is sent it. If it declares none of the injected arguments, it is the very same one. */
export function asOffered(whole: Tool, injections: readonly NamedInjection[]): Tool {
  const fields = new Map<string, NamedInjection>();
  for (const injection of injections) {
    for (const key of Object.keys(injection.args).filter((each) => declares(whole, each))) {
      if (fields.has(key)) throw new TypeError(`"${key}" of "${whole.name}" is injected twice. Keep one.`);
      fields.set(key, injection);
    }
  }
  if (fields.size === 0) return whole;
  const keys = [...fields.keys()];
  const tool: Tool = {
    ...whole,
    // The whole schema has been read, so it has no pattern that it is not trusted with.
    inputSchema: trust(withoutProperties(whole.inputSchema, keys, whole.inputSchema) as JsonObject),
    ...(whole.examples && { examples: whole.examples.map((example) => without(example, keys)) }),
  };
  const left = keys.find((key) => declares(tool, key));
  if (left) {
    throw new TypeError(
      `"${left}" can't be taken out of the schema of "${whole.name}". Declare it in the top \`properties\`.`,
    );
  }
  injected.set(tool, { whole, fields });
  return tool;
}

const without = (object: JsonObject, keys: readonly string[]) =>
  Object.fromEntries(Object.entries(object).filter(([key]) => !keys.includes(key)));

/** Takes properties out of a schema, and out of the schemas that it applies to the same object. */
function withoutProperties(schema: Json, keys: readonly string[], root: JsonObject): Json {
  if (!isObject(schema)) return schema;
  const { $ref, ...beside } = schema;
  const target =
    typeof $ref === 'string' && $ref.startsWith('#/') && valueAt(root, pointerSteps(decodeURIComponent($ref)));
  if (isObject(target)) {
    const clashes = Object.keys(beside).some((keyword) => keyword in target);
    const inlined = clashes
      ? { ...beside, allOf: [target, ...((beside.allOf ?? []) as Json[])] }
      : { ...target, ...beside };
    return withoutProperties(inlined, keys, root);
  }
  const copy = { ...schema };
  if (isObject(schema.properties)) copy.properties = without(schema.properties, keys);
  if (Array.isArray(schema.required)) copy.required = schema.required.filter((key) => !keys.includes(key as string));
  for (const keyword of ['allOf', 'anyOf', 'oneOf', 'then', 'else']) {
    const inner = schema[keyword];
    const strip = (each: Json) => withoutProperties(each, keys, root);
    if (inner !== undefined) copy[keyword] = Array.isArray(inner) ? inner.map(strip) : strip(inner);
  }
  return copy;
}
