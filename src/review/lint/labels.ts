import type { Label } from '../../gate/policy/types.ts';
import { stepsOf } from '../../gate/provenance/paths.ts';
import type { Toolbox } from '../../toolbox/types.ts';
import type { Field } from '../fields.ts';
import { destinationKindOf, isSetByOutsiders, keysTo } from './destinations.ts';
import { inSchema, type LintedTool, type Problem } from './finding.ts';

/** The arguments that seem to say where a tool sends something. A read sends data only by fetching a URL. */
export function destinationsOf(effect: string | undefined, fields: readonly Field[]) {
  return fields.flatMap((field) => {
    const kind = destinationKindOf(field);
    return kind && (effect !== 'read' || kind === 'url') ? { field, kind, keys: keysTo(field) } : [];
  });
}

/** Destinations that no label covers, and vouching fields that can't be trusted. */
export function* checkLabels(toolbox: Pick<Toolbox, 'policyOf'>, { tool, fields }: LintedTool): Generator<Problem> {
  const { targets = {}, vouches = {}, position }: Label = toolbox.policyOf(tool.name).label ?? {};
  const labelled = Object.keys(targets).map(stepsOf);
  for (const { field, kind, keys } of destinationsOf(tool.effect, fields)) {
    if (labelled.some((steps) => steps.every((step, i) => step === '*' || step === keys[i]))) continue;
    const path = keys.join('.');
    yield {
      rule: 'unlabelled-target',
      pointer: inSchema(field.shape),
      reason: `${path} looks like a destination and has no label, so text that the model has read could choose it.`,
      fix: `Give the tool a label under \`provenance\`, with targets: { ${path}: ${kind} }. \`toolcrib lint --labels\` prints a draft.`,
    };
  }
  for (const path of Object.keys(vouches).filter((each) => isSetByOutsiders(tool.name, stepsOf(each)))) {
    yield {
      rule: 'untrusted-vouch',
      pointer: '',
      ...position,
      reason: `The label trusts ${path} of the result, which outsiders usually set. Whoever can set it can choose a target.`,
      fix: 'Take it out of `vouches`, unless only your own people can write it.',
    };
  }
}
