import {
  combinableBranches,
  conditionalsOf,
  flatten,
  type Group,
  leftoverSchemas,
  listsProperties,
  mentions,
  namedKeys,
  possibleFor,
  possibleGroups,
  schemasFor,
  without,
} from './applicable.ts';
import { isObject, type Json, type JsonObject } from './json.ts';
import { NONE, type Node, type Union } from './node.ts';
import { addProblems, MAX_PROBLEMS, type Problem } from './problem.ts';
import type { Validation } from './validation.ts';

/**
 * The keys in `value` that the schema accepts only because it is silent on them.
 * `certain` nodes apply to the value; `possible` ones may, and name a key if its value fits them.
 */
export function straysIn(
  value: Json,
  certain: readonly Node[],
  possible: readonly Node[],
  run: Validation,
): readonly Problem[] {
  if (typeof value !== 'object' || value === null || !certain.length) return NONE;
  const group = flatten(certain);
  return straysUnderUnions(
    value,
    group,
    group === certain ? NONE : group.flatMap((node) => node.unions),
    possible,
    run,
  );
}

function straysUnderUnions(
  value: JsonObject | Json[],
  group: Group,
  unions: readonly Union[],
  possible: readonly Node[],
  run: Validation,
): readonly Problem[] {
  run.countStep();
  const [union] = unions;
  if (!union) return straysInParts(value, group, possible, run);
  const under = (branches: Node[]) => {
    const added = flatten(branches).filter((node) => !group.includes(node));
    return straysUnderUnions(
      value,
      [...group, ...added],
      [...unions.slice(1), ...added.flatMap((node) => node.unions)],
      possible,
      run,
    );
  };
  const { branches, problems } = run.match(union, value);
  if (problems.length) return under(branches);

  const together =
    isObject(value) && branches.length > 1 ? combinableBranches(union).filter((node) => branches.includes(node)) : [];
  let fewest: readonly Problem[] | undefined;
  for (const choice of [...branches.map((branch) => [branch]), ...(together.length > 1 ? [together] : [])]) {
    const strays = under(choice);
    if (!strays.length) return strays;
    if (!fewest || strays.length < fewest.length) fewest = strays;
  }
  return fewest ?? NONE;
}

function straysInParts(
  value: JsonObject | Json[],
  group: Group,
  inherited: readonly Node[],
  run: Validation,
): readonly Problem[] {
  if (group.some((node) => node.dynamicRef)) return NONE;
  const conditional = inherited.length || group.some((node) => node.delegates);
  const maybe = conditional ? possibleGroups([...inherited, ...conditionalsOf(group)]) : NONE;
  const closed = isObject(value) && listsProperties(group);
  let strays: readonly Problem[] = NONE;
  for (const step of Array.isArray(value) ? value.keys() : Object.keys(value)) {
    const part = (value as JsonObject)[step] as Json;
    let certain: readonly Node[] | undefined = schemasFor(group, step);
    if (!certain.length && closed) certain = schemasNaming(step as string, part, group, maybe, run);
    if (!certain) {
      const known = namedKeys([...group, ...maybe.flat()]).filter((key) => key !== step);
      strays = addProblems(strays, [{ kind: 'stray', path: [step], known }]);
      if (strays.length >= MAX_PROBLEMS) break;
    } else if (typeof part === 'object') {
      strays = addProblems(strays, straysIn(part, certain, without(possibleFor(maybe, step), certain), run), step);
    }
  }
  return strays;
}

/** The schemas under which a key that `group` gives none is named all the same. Nothing, if it is stray. */
function schemasNaming(
  key: string,
  value: Json,
  group: Group,
  maybe: readonly Group[],
  run: Validation,
): readonly Node[] | undefined {
  const fitting = (schemas: readonly Node[]) =>
    schemas.length > 0 && schemas.every((schema) => run.fits(schema, value));
  const declared = [...maybe.map((other) => schemasFor(other, key)), leftoverSchemas(group)].find(fitting);
  const mentioned =
    mentions(group, key) || maybe.some((other) => mentions(other, key) && !schemasFor(other, key).length);
  return declared ?? (mentioned ? NONE : undefined);
}
