import { isObject } from '../../schema/json.ts';
import { nearest } from '../../schema/nearest.ts';
import { refuseUnknownFields } from '../../schema/unknown-fields.ts';
import { outputSchemaOf, schemaOf } from '../../tool/schemas.ts';
import type { Tool } from '../../tool/tool.ts';
import { checkAsking } from '../policy/read-policy.ts';
import type { Label, Labels, NamedRule } from '../policy/types.ts';
import { misfitOf, stepsOf } from './paths.ts';
import type { Origin } from './types.ts';

/** The name of the rule under which a label asks. */
export const UNTRACED_TARGET = 'untraced-target';

export function untracedRule(label: Label | undefined, reason?: string): NamedRule {
  return { name: UNTRACED_TARGET, tools: '*', action: 'ask', reason, approver: label?.approver };
}

/** An edit that chooses a destination approves it, which a label may keep for its own approvers. */
export function asksOfEdit(label: Label | undefined, origins: readonly Origin[]): NamedRule[] {
  const chooses = origins.some(({ from }) => from === 'edit') || !origins.some(({ kind }) => kind);
  return label?.approver && chooses ? [untracedRule(label)] : [];
}

/** Checks the form of the labels, and puts those of the code and of the file together. */
export function readLabels(...sources: (Labels | undefined)[]): ReadonlyMap<string, Label> {
  const labels = new Map<string, Label>();
  for (const source of sources.filter((each) => each !== undefined)) {
    if (!isObject(source as unknown) || source instanceof Map) {
      throw new TypeError("`provenance` has a label for each tool, such as { send: { targets: { to: 'person' } } }.");
    }
    for (const [name, label] of Object.entries(source)) {
      if (labels.has(name)) throw new TypeError(`"${name}" has a label in the code and in the policy file. Keep one.`);
      checkLabel(label, `The label of "${name}"`);
      labels.set(name, Object.freeze({ ...label }));
    }
  }
  return labels;
}

function checkLabel(label: Label, what: string): void {
  if (!isObject(label as unknown)) throw new TypeError(`${what} must be an object.`);
  const { position, ...fields } = label;
  refuseUnknownFields(fields, ['targets', 'vouches', 'userOnly', 'approver'], what);
  const { targets, vouches, userOnly = false, approver } = label;
  if (targets === undefined && vouches === undefined) throw new TypeError(`${what} needs \`targets\` or \`vouches\`.`);
  for (const [field, kinds] of Object.entries({ targets, vouches }).filter(([, each]) => each !== undefined)) {
    const entries = isObject(kinds as unknown) ? Object.entries(kinds ?? {}) : [];
    if (entries.length === 0 || entries.some(([, kind]) => typeof kind !== 'string' || kind === '')) {
      throw new TypeError(`${what}: \`${field}\` gives each path a kind of value, such as { to: 'person' }.`);
    }
    const [path] =
      entries.find(([each]) => stepsOf(each).some((step) => step === '' || /\[[\d*]*\]$/.test(step))) ?? [];
    if (path !== undefined) {
      throw new TypeError(`${what}: "${path}" is no path. Join keys with dots, and write nothing for a list.`);
    }
  }
  if (typeof userOnly !== 'boolean') throw new TypeError(`${what}: \`userOnly\` is true or false.`);
  if (!targets && (userOnly || approver))
    throw new TypeError(`${what}: \`userOnly\` and \`approver\` need \`targets\`.`);
  checkAsking({ approver }, what, false);
}

/** Why a label does not fit its tool, if it does not. A result with no schema may have any field. */
export function whyUnfit({ targets = {}, vouches = {} }: Label, tool: Tool): string | undefined {
  const parts = [
    { kinds: targets, schema: schemaOf(tool), place: 'its arguments have' },
    { kinds: vouches, schema: outputSchemaOf(tool), place: 'its result has' },
  ];
  for (const { kinds, schema, place } of parts) {
    for (const path of Object.keys(kinds)) {
      const misfit = schema && misfitOf(schema.shape, stepsOf(path));
      if (!misfit) continue;
      const [near] = nearest(misfit.step, misfit.keys, 1);
      const advice = near ? `Did you mean "${near}"?` : 'Correct the path.';
      return `The label of "${tool.name}" names "${path}", but ${place} no "${misfit.step}" there. ${advice}`;
    }
  }
  return undefined;
}
