import { type Group, listedFor, possibleGroups } from '../../schema/applicable.ts';
import type { Json, JsonObject } from '../../schema/json.ts';
import { CHECKS, COMBINERS, STRUCTURE } from '../../schema/keywords.ts';
import { nearest } from '../../schema/nearest.ts';
import type { Node } from '../../schema/node.ts';
import { clip } from '../../schema/rule-text.ts';
import { readSchema, type Schema } from '../../schema/schema.ts';
import { admits, type Shape } from '../../schema/shape.ts';
import { typeSummary } from '../../schema/type-summary.ts';
import { checkExamples } from '../../tool/schemas.ts';
import { nameKey } from '../../toolbox/search/words.ts';
import { descriptionOf, type Field, MAX_FIELDS } from '../fields.ts';
import { idOf, partsOf } from '../parts.ts';
import { inSchema, type LintedTool, listed, type Problem } from './finding.ts';

export function* checkParameters(linted: LintedTool): Generator<Problem> {
  const { tool, schema, fields } = linted;
  yield* unknownRequired(schema?.rootGroup ?? rootOfUnsatisfiable(tool.inputSchema));
  if (!schema) return;
  yield* undescribed(linted);
  yield* nonstandard(schema);
  yield* invalidDefaultsAndExamples(fields);
  for (const fault of checkExamples(tool).faults) {
    const reason = fault.replace(/ Correct one or the other:\n-|\n-/g, '');
    yield { rule: 'bad-example', pointer: '/examples', reason, fix: 'Correct the example or the schema.' };
  }
}

function* undescribed({ fields, description }: LintedTool): Generator<Problem> {
  const isMentionedIn = (text: string, key: string) =>
    [`${key}:`, `${key} (`, `${key} -`, `\`${key}\``, `'${key}'`, `"${key}"`].some((mention) => text.includes(mention));
  const isTag = ({ layers: [only] }: Field) => only?.kind === 'enum' && only.values.length === 1;
  const isOnlyRequired = ({ shape, parent }: Field) => parent?.layers.some(({ pointer }) => pointer === shape.pointer);
  // A part of a described value is often clear from that description.
  const isCovered = ({ parent }: Field): boolean => !!parent?.path && (!!descriptionOf(parent) || isCovered(parent));
  const bare = fields.filter(
    (field) =>
      field.key !== undefined &&
      !descriptionOf(field) &&
      !isTag(field) &&
      !isOnlyRequired(field) &&
      !isCovered(field) &&
      !isMentionedIn(description, field.key) &&
      !field.layers.some((layer) => layer.kind === 'object' && layer.properties.length),
  );
  const paths = [...new Set(bare.map(({ path }) => path))];
  if (!bare[0]) return;
  yield {
    rule: 'undescribed-parameter',
    pointer: inSchema(bare[0].shape),
    reason: `${listed(paths)} ${paths.length > 1 ? 'have' : 'has'} no description.`,
    fix: 'Say what the value means and where it comes from, with an example.',
    zodFix: 'Say in .describe() what the value means and where it comes from, with an example.',
  };
}

/** The root of a schema that is unusable only because no call can satisfy it, as when it is closed to a required key. */
function rootOfUnsatisfiable(json: JsonObject): Group {
  try {
    return readSchema(json, { role: 'result' }).rootGroup;
  } catch {
    return [];
  }
}

const hasSubschemas = (node: Node) =>
  node.properties || node.additionalProperties || node.items || node.prefixItems.length || node.delegates;

function* unknownRequired(rootGroup: Group): Generator<Problem> {
  const places = new Map<string, Group>([['', rootGroup]]);
  for (const place of places.values()) {
    const nodes = [...new Set(possibleGroups(place).flat())];
    for (const node of nodes.some(({ properties }) => properties) ? nodes : []) {
      for (const key of node.required.filter((key) => !nodes.some((other) => listedFor(other, key).length))) {
        const [guess] = nearest(
          key,
          nodes.flatMap(({ properties }) => [...(properties?.keys() ?? [])]),
          1,
        );
        yield {
          rule: 'required-unknown',
          pointer: `${inSchema(node)}/required`,
          reason: `"${key}" is required, but there is no such property.`,
          fix: guess ? `Did you mean "${guess}"?` : 'Add the property, or take it out of "required".',
        };
      }
    }
    for (const { within } of partsOf(nodes)) {
      const part = within(nodes);
      if (part.some(hasSubschemas) && places.size < MAX_FIELDS) places.set(idOf(part), part);
    }
  }
}

const KEYWORDS = ['description', ...Object.keys({ ...CHECKS, ...STRUCTURE, ...COMBINERS })];
const sortedLetters = (word: string) => [...nameKey(word)].sort().join('');
const BY_LETTERS = new Map(KEYWORDS.map((keyword) => [sortedLetters(keyword), keyword]));
const ABBREVIATIONS = new Map([
  ['min', 'minimum'],
  ['max', 'maximum'],
  ['enums', 'enum'],
  ['require', 'required'],
  ['desc', 'description'],
]);

function* nonstandard({ quirks, ignored }: Schema): Generator<Problem> {
  const rule = 'nonstandard-schema';
  for (const quirk of quirks) {
    const reason = `This is not JSON Schema, and other programs may refuse it. ${quirk.message}`;
    yield { rule, pointer: inSchema(quirk), reason, fix: 'Write it as it was read.' };
  }
  for (const [keyword, pointer] of ignored) {
    const meant = ABBREVIATIONS.get(keyword) ?? BY_LETTERS.get(sortedLetters(keyword));
    if (!meant || meant === keyword) continue;
    const reason = `"${keyword}" is no keyword, so it has no effect.`;
    yield { rule, pointer: `${inSchema({ pointer })}/${keyword}`, reason, fix: `Did you mean "${meant}"?` };
  }
}

/** Defaults and examples that their own schema refuses. */
function* invalidDefaultsAndExamples(fields: readonly Field[]): Generator<Problem> {
  const nulls: Field[] = [];
  for (const field of fields) {
    for (const layer of field.layers) {
      const { default: fallback, example, examples } = layer.annotations ?? {};
      const invalid = (rule: Problem['rule'], keyword: string, value: Json): Problem => ({
        rule,
        pointer: `${inSchema(layer)}/${keyword}`,
        reason: `The ${keyword.replace(/s$/, '')} of ${field.path || 'the arguments'}, ${clip(JSON.stringify(value), 60)}, is not ${typeSummary(field.shape, 80)}.`,
        fix: 'Correct the value or the schema.',
      });
      const isRefused = (value: Json | undefined): value is Json => value !== undefined && !fits(field.shape, value);
      if (fallback === null && isRefused(fallback)) nulls.push(field);
      else if (isRefused(fallback)) yield invalid('bad-default', 'default', fallback);
      if (isRefused(example)) yield invalid('bad-example', 'example', example);
      const refused = Array.isArray(examples) ? examples.find(isRefused) : undefined;
      if (refused !== undefined) yield invalid('bad-example', 'examples', refused);
    }
  }
  if (!nulls[0]) return;
  yield {
    rule: 'null-default',
    pointer: `${inSchema(nulls[0].shape)}/default`,
    reason: `The default is null, which the type doesn't allow: ${listed(nulls.map(({ path }) => path))}.`,
    fix: 'Drop the default, or allow null.',
  };
}

/** A value that is too costly to check counts as valid, so that lint reports no false error. */
function fits(shape: Shape, value: Json): boolean {
  try {
    return admits(shape, value);
  } catch {
    return true;
  }
}
