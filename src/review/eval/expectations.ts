// A case that no answer could pass is refused before any request is paid for.
import { isObject, type Json, type JsonObject, own } from '../../schema/json.ts';
import { nearest } from '../../schema/nearest.ts';
import { clip } from '../../schema/rule-text.ts';
import { admits, resolve, type Shape } from '../../schema/shape.ts';
import { typeSummary } from '../../schema/type-summary.ts';
import { refuseUnknownFields } from '../../schema/unknown-fields.ts';
import { definitionFault, schemaOf } from '../../tool/schemas.ts';
import type { ToolDefinition } from '../../tool/tool.ts';
import { unknownTool } from '../../tool/unknown-tool.ts';
import { isMatcher, patternFault } from './match.ts';
import type { EvalCase, EvalSuite, ExpectedCall } from './suite.ts';

export const labelOf = ({ name, prompt }: EvalCase) => name ?? clip(prompt, 80);

/** The cases to ask, in the names that `tools` use. Throws if one expects what these tools can't be asked. */
export function casesFor(suite: EvalSuite, tools: readonly ToolDefinition[], forceCall = false): EvalCase[] {
  const { aliases = {} } = suite;
  for (const alias of Object.values(aliases)) refuseUnknownFields(alias, ['tool', 'args'], 'An alias');
  for (const entry of suite.cases) {
    refuseUnknownFields(entry, ['name', 'prompt', 'system', 'calls', 'tools'], 'A case');
    for (const call of entry.calls) refuseUnknownFields(call, ['tool', 'args'], 'An expected call');
  }
  const cases = suite.cases.filter(({ calls }) => calls.length || !forceCall);
  if (!cases.length) throw new TypeError(`There is no case${forceCall ? ' that expects a call' : ''} to ask.`);
  const byName = new Map(tools.map((tool) => [tool.name, tool]));
  const translate = ({ tool, args = {} }: ExpectedCall): Required<ExpectedCall> => {
    const alias = byName.has(tool) ? undefined : own(aliases, tool);
    const renamed = Object.entries(args).map(([key, value]) => [own(alias?.args ?? {}, key) ?? key, value]);
    return { tool: alias?.tool ?? tool, args: Object.fromEntries(renamed) };
  };
  return cases.map((entry) => {
    // A published benchmark is scored as it is, with its mistakes.
    if (entry.tools) return entry;
    const calls = entry.calls.map(translate);
    for (const { tool, args } of calls) {
      const definition = byName.get(tool);
      const advice = 'For no call, write "tool: null". For a tool that has another name here, add an alias.';
      const fault = definition
        ? callFault(definition, args)
        : `${unknownTool(tool, [...byName.keys()], '').text} ${advice}`;
      if (fault) throw new TypeError(`The case "${labelOf(entry)}" could never pass. ${fault}`);
    }
    return { ...entry, calls };
  });
}

function callFault(tool: ToolDefinition, args: JsonObject): string | undefined {
  const broken = definitionFault(tool);
  if (broken) return `${tool.name} can't be used: ${broken.message}`;
  return patternFault(args) ?? valueFault(schemaOf(tool).shape, args, tool.name);
}

function valueFault(unresolved: Shape, pattern: Json, path: string): string | undefined {
  const shape = resolve(unresolved);
  if (typeof pattern !== 'object' || pattern === null) {
    return admits(shape, pattern)
      ? undefined
      : `${path} takes ${typeSummary(shape, 80)}, not ${JSON.stringify(pattern)}.`;
  }
  if (isMatcher(pattern)) return undefined;
  if (shape.kind === 'scalar') {
    return `${path} takes ${typeSummary(shape, 80)}. The matchers are $oneOf, $like, $contains and $absent.`;
  }
  if (shape.kind !== 'object' || !isObject(pattern)) return undefined;
  const { $only, ...fields } = pattern;
  for (const [key, part] of Object.entries(fields)) {
    const property = shape.properties.find((property) => property.key === key);
    if (!property && !shape.maps.length) {
      const [guess] = nearest(
        key,
        shape.properties.map(({ key }) => key),
        1,
      );
      return `${path} has no "${key}".${guess ? ` Did you mean "${guess}"?` : ''}`;
    }
    const fault = property && valueFault(property.shape, part, `${path}.${key}`);
    if (fault) return fault;
  }
  return undefined;
}
