import { SchemaError, TooCostly } from '../../schema/errors.ts';
import { isObject, type Json, type JsonObject } from '../../schema/json.ts';
import { problemsOf } from '../../schema/problems.ts';
import type { Schema } from '../../schema/schema.ts';
import { admits } from '../../schema/shape.ts';
import { pathOf } from '../fields.ts';
import type { Difference } from './change.ts';
import { type Doubt, doubtsBetween } from './conditions.ts';
import { type Gap, gapsBetween } from './gaps.ts';
import { Sampler, take } from './samples.ts';

const MAX_CALLS_TRIED = 1_000;
const UNPROVEN = 'No call was found that this breaks, but there may be one.';

/**
 * How the valid arguments differ. A change is breaking only with a call that the validator confirms, and compatible
 * only by proof. `examples` are calls to try beside those that are made up here.
 */
export function diffArguments(before: Schema, after: Schema, examples: readonly JsonObject[]): Difference[] {
  let losses: Findings;
  let gains: Findings;
  try {
    [losses, gains] = [findings(before, after), findings(after, before)];
  } catch (error) {
    if (![TooCostly, SchemaError, RangeError].some((limit) => error instanceof limit)) throw error;
    return [{ kind: 'undecided', path: '', message: 'The schema changed, and is too complex to compare.' }];
  }

  const judge = (steps: string, message: string, calls: Iterable<Json>): Difference => {
    const witness = firstValid(before, calls, (call) => problemsOf(after, call).length > 0);
    const path = pathOf(steps);
    return witness
      ? { kind: 'breaking', path, message, witness }
      : { kind: 'undecided', path, message: `${message} ${UNPROVEN}` };
  };
  const differences = losses.gaps.map(({ steps, lost, values }) => judge(steps, lost, values(new Sampler())));

  // A call that the new shape refuses too would show another change, not this one.
  const admitted = losses.doubts.length
    ? [...examples, ...take(new Sampler().values(before.shape), MAX_CALLS_TRIED)].filter((call) =>
        admits(after.shape, call),
      )
    : [];
  for (const { steps, keyword } of losses.doubts) {
    const difference = judge(steps, `What "${keyword}" asks here changed.`, admitted);
    const told = !difference.witness && losses.gaps.some((gap) => gap.steps.startsWith(steps));
    if (!told) differences.push(difference);
  }

  // One edit can leave a gap in each direction, and is told once.
  const lost = new Set(losses.gaps.map(({ steps, topic }) => `${steps} ${topic}`));
  const doubted = ({ steps }: { steps: string }) => losses.doubts.some((doubt) => steps.startsWith(doubt.steps));
  const reported = [...losses.gaps, ...gains.gaps];
  const widenings = [
    ...gains.gaps.filter((gap) => !lost.has(`${gap.steps} ${gap.topic}`) && !doubted(gap)),
    ...gains.doubts
      .filter((doubt) => !doubted(doubt) && !reported.some(({ steps }) => steps === doubt.steps))
      .map(({ steps, keyword }) => ({ steps, gained: `What "${keyword}" asked here is no longer asked.` })),
  ];
  for (const { steps, gained } of widenings)
    differences.push({ kind: 'compatible', path: pathOf(steps), message: gained });
  return [...new Map(differences.map((each) => [`${each.kind} ${each.path} ${each.message}`, each])).values()];
}

interface Findings {
  gaps: Gap[];
  doubts: Doubt[];
}

function findings(from: Schema, to: Schema): Findings {
  return { gaps: gapsBetween(from.shape, to.shape), doubts: doubtsBetween(from.rootGroup, to.rootGroup) };
}

/** A valid call, if one can be found. */
export function someCall(schema: Schema): JsonObject | undefined {
  return firstValid(schema, new Sampler().values(schema.shape), () => true);
}

function firstValid(schema: Schema, calls: Iterable<Json>, wanted: (call: Json) => boolean): JsonObject | undefined {
  for (const call of take(calls, MAX_CALLS_TRIED)) {
    if (isObject(call) && !problemsOf(schema, call).length && wanted(call)) return call;
  }
  return undefined;
}
