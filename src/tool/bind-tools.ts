import { withHelp } from '../schema/help.ts';
import { equal, type Json, own } from '../schema/json.ts';
import { nearest } from '../schema/nearest.ts';
import { definitionError, joinTool } from './define-tool.ts';
import { DEFINITION_FIELDS, HANDLER_FIELDS, refuseUnknownToolFields, TOOL_FIELDS } from './fields.ts';
import { secretNameFault } from './secret-names.ts';
import type { Effect, Handler, Tool, ToolDefinition } from './tool.ts';

/**
 * The code for one definition.
 *
 * `effect` may be left out if the definition states it.
 */
export interface Binding<Args = unknown> extends Handler<Args> {
  effect?: Effect;
}

// biome-ignore lint/suspicious/noExplicitAny: a schema that is read at run time gives the compiler nothing to infer
type OrUntyped<Args> = unknown extends Args ? Record<string, any> : Args;

/**
 * Joins definitions to their handlers by name.
 *
 * It throws if a name is on one side only. To type the arguments, annotate each `run`, or name them all: `bindTools<{
 * get_order: { orderId: string } }>(...)`.
 */
export function bindTools<ArgsByName>(
  definitions: Iterable<ToolDefinition>,
  handlers: { [Name in keyof ArgsByName]: Binding<OrUntyped<ArgsByName[Name]>> },
): { [Name in keyof ArgsByName & string]: Tool<Name, OrUntyped<ArgsByName[Name]>> }[keyof ArgsByName & string][];
export function bindTools(definitions: Iterable<ToolDefinition>, handlers: Record<string, Binding>): Tool[] {
  return withHelp('tools', () => {
    const list = [...definitions];
    const faults = mismatches(list, handlers);
    if (faults.length > 0) throw new Error(`The definitions and the handlers don't match:\n- ${faults.join('\n- ')}`);
    return list.map((definition) => {
      const name = JSON.stringify(definition.name);
      const handler = handlers[definition.name] as Binding;
      refuseUnknownToolFields(definition, TOOL_FIELDS, `Tool ${name}`);
      refuseUnknownToolFields(handler, [...HANDLER_FIELDS, ...DEFINITION_FIELDS], `The handler of ${name}`);
      const tool = joinTool(definition, handler);
      const fault = secretNameFault(tool);
      if (fault) throw definitionError(tool, fault);
      return tool;
    });
  });
}

function mismatches(definitions: ToolDefinition[], handlers: Record<string, Binding>): string[] {
  const faults: string[] = [];
  const unbound: string[] = [];
  const names = new Set<string>();
  for (const definition of definitions) {
    const { name, effect } = definition;
    const handler = own(handlers, name);
    if (names.has(name)) faults.push(`${name} is defined twice. Rename or remove one.`);
    else if (!handler) unbound.push(name);
    else if (effect && handler.effect && effect !== handler.effect) {
      faults.push(`${name} is a ${effect} by its definition and a ${handler.effect} by its handler. Correct one.`);
    }
    // These are read from the definition alone, so a handler may only repeat them.
    for (const field of DEFINITION_FIELDS) {
      const given = (handler as Partial<ToolDefinition> | undefined)?.[field];
      if (field !== 'effect' && given !== undefined && !equal(given as Json, definition[field] as Json)) {
        faults.push(`${name} has ${field} on its handler. Move it to the definition.`);
      }
    }
    names.add(name);
  }
  for (const name of unbound) faults.push(`${name} has no handler. Add one, or remove the definition.`);
  for (const name of Object.keys(handlers).filter((name) => !names.has(name))) {
    const [meant] = nearest(name, unbound, 1);
    faults.push(`${name} has no definition. ${meant ? `Did you mean ${meant}?` : 'Add one, or remove the handler.'}`);
  }
  return faults;
}
