import { withHelp } from '../../schema/help.ts';
import { canonical, equal, type Json } from '../../schema/json.ts';
import { refuseUnknownFields } from '../../schema/unknown-fields.ts';
import type { ParsedDefinition } from '../../tool/layouts.ts';
import { checkExamples, definitionFault, outputSchemaOf, schemaOf } from '../../tool/schemas.ts';
import { fieldsOf, isSecret } from '../fields.ts';
import { groupBy } from '../group-by.ts';
import { diffAnnotations, reworded } from './annotations.ts';
import { diffArguments, findValidCall } from './arguments.ts';
import { CHANGE_KINDS, type Change, type Difference } from './change.ts';
import { diffResults } from './results.ts';

export interface DiffOptions {
  /**
   * Ignores what MCP can't carry.
   *
   * Set it when one side is an MCP server's list. `examples`, `secrets`, `strict`, `stage` and `alwaysLoaded` are then
   * left out, and `readOnlyHint` stands in for `effect`.
   */
  overMcp?: boolean;
}

const SETTINGS = ['strict', 'secrets', 'stage', 'alwaysLoaded'] as const;

/**
 * Finds every difference in meaning between two sets of definitions.
 *
 * They come by tool, the most severe first. Layout and order are ignored.
 */
export function diffTools(
  before: Iterable<ParsedDefinition>,
  after: Iterable<ParsedDefinition>,
  options: DiffOptions = {},
): Change[] {
  withHelp('review', () => refuseUnknownFields(options, ['overMcp'], 'diffTools'));
  const [old, next] = [groupBy(before, ({ name }) => name), groupBy(after, ({ name }) => name)];
  const addedByDescription = groupBy(
    [...next.values()].flat().filter(({ name }) => !old.has(name)),
    ({ description }) => description,
  );
  return [...new Set([...old.keys(), ...next.keys()])].flatMap((tool) => {
    const [olds = [], news = []] = [old.get(tool), next.get(tool)];
    // Two tools of one name are compared in their order, so that a second one can't slip in.
    const differences = Array.from({ length: Math.max(olds.length, news.length) }, (_, i) => {
      const [was, now] = [olds[i], news[i]];
      if (was && now) return diffTool(was, now, options);
      return was ? removed(was, addedByDescription.get(was.description)?.[0]) : added(now as ParsedDefinition);
    });
    return differences
      .flat()
      .sort((a, b) => CHANGE_KINDS.indexOf(a.kind) - CHANGE_KINDS.indexOf(b.kind))
      .map((difference) => ({ tool, ...difference }));
  });
}

function toolChange(kind: Difference['kind'], message: string, more?: Partial<Difference>): Difference[] {
  return [{ kind, path: '', message, ...more }];
}

function added(tool: ParsedDefinition): Difference[] {
  const effect = effectOf(tool);
  return toolChange('power', `A new tool${effect ? ` that ${effect}s` : ''}.`, {
    after: tool.description || undefined,
  });
}

function removed(tool: ParsedDefinition, successor?: ParsedDefinition): Difference[] {
  const renamed = tool.description && successor ? `, or renamed to ${successor.name}` : '';
  return toolChange('breaking', `The tool was removed${renamed}.`, callTo(tool));
}

function callTo(tool: ParsedDefinition): Pick<Difference, 'witness'> {
  const witness = !definitionFault(tool) && findValidCall(schemaOf(tool));
  return witness ? { witness } : {};
}

function diffTool(was: ParsedDefinition, now: ParsedDefinition, { overMcp = false }: DiffOptions): Difference[] {
  const textOf = (value: Json | undefined) => (value === undefined ? undefined : canonical(value));
  const settingOf = (value: Json | undefined) => textOf(Array.isArray(value) ? value.toSorted() : value) ?? 'not set';
  const notCarriedByMcp = () => [
    ...reworded('examples', textOf(was.examples), textOf(now.examples)),
    ...SETTINGS.flatMap((setting) => {
      const [before, after] = [settingOf(was[setting]), settingOf(now[setting])];
      return before === after ? [] : toolChange('compatible', `Changed "${setting}".`, { before, after });
    }),
  ];
  return [
    ...diffEffects(was, now, overMcp),
    ...diffHttpOperations(was.httpOperation, now.httpOperation),
    ...reworded('description', was.description, now.description),
    ...diffSchemas(was, now),
    ...diffSecrets(was, overMcp ? { ...now, secrets: was.secrets } : now),
    ...(overMcp ? [] : notCarriedByMcp()),
  ];
}

function effectOf({ effect, readOnlyHint }: ParsedDefinition) {
  return effect ?? (readOnlyHint === undefined ? undefined : readOnlyHint ? 'read' : 'write');
}

function diffEffects(was: ParsedDefinition, now: ParsedDefinition, overMcp: boolean): Difference[] {
  const [before, after] = [effectOf(was), effectOf(now)];
  if (before === 'read' && after === 'write') return toolChange('power', 'It was a read, and is now a write.');
  if (before === 'write' && after === 'read') {
    return toolChange('power', 'It was a write, and is now a read, which by default runs without approval.');
  }
  if (was.readOnlyHint && !now.readOnlyHint && !now.effect)
    return toolChange('power', 'It no longer claims only to read.');
  return before === 'read' && !after && !overMcp
    ? toolChange('undecided', 'It was a read, and now has no effect set.')
    : [];
}

/** A list of definitions or an MCP server doesn't tell what request a tool makes, so both sides must. */
function diffHttpOperations(before: string | undefined, after: string | undefined): Difference[] {
  return before && after && before !== after ? toolChange('power', 'It makes another request.', { before, after }) : [];
}

function diffSchemas(was: ParsedDefinition, now: ParsedDefinition): Difference[] {
  const [sameInput, sameOutput] = [equal(was.inputSchema, now.inputSchema), equal(was.outputSchema, now.outputSchema)];
  if (sameInput && sameOutput) return [];
  const [oldFault, newFault] = [definitionFault(was), definitionFault(now)];
  if (oldFault && newFault)
    return toolChange('undecided', `The schema changed, and can't be read. ${newFault.message}`);
  if (newFault) return toolChange('breaking', `The tool can no longer be used. ${newFault.message}`, callTo(was));
  if (oldFault) return toolChange('power', 'The tool could not be used, and now can.');

  const [before, after] = [schemaOf(was), schemaOf(now)];
  const inArguments = () => [
    ...diffArguments(before, after, checkExamples(was).valid),
    ...diffAnnotations(before.shape, after.shape),
  ];
  return [...(sameInput ? [] : inArguments()), ...(sameOutput ? [] : diffOutputs(was, now))];
}

function diffSecrets(was: ParsedDefinition, now: ParsedDefinition): Difference[] {
  const same = equal(was.inputSchema, now.inputSchema) && equal(was.secrets, now.secrets);
  if (same || definitionFault(was) || definitionFault(now)) return [];
  const secrecyIn = (tool: ParsedDefinition) =>
    Array.from(
      groupBy(fieldsOf(schemaOf(tool).shape), ({ path }) => path),
      ([path, fields]) => [path, fields.some((field) => isSecret(tool, field))] as const,
    );
  const before = new Map(secrecyIn(was));
  return secrecyIn(now).flatMap(([path, secret]) => {
    if (before.get(path) !== !secret) return [];
    return secret
      ? toolChange('compatible', 'Now a secret.', { path })
      : toolChange('power', 'No longer a secret, so its value goes on the record.', { path });
  });
}

function diffOutputs(was: ParsedDefinition, now: ParsedDefinition): Difference[] {
  const [before, after] = [outputSchemaOf(was), outputSchemaOf(now)];
  if (!before) return toolChange('compatible', 'Added an outputSchema.');
  if (!after) return toolChange('breaking', 'Removed the outputSchema, so nothing is promised of the result.');
  return [...diffResults(before, after), ...diffAnnotations(before.shape, after.shape)].map((change) => ({
    ...change,
    message: `In outputSchema: ${change.message}`,
  }));
}
