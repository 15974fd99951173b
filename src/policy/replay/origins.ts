// The user's words are not on the record, so a target can't be traced again. What was found at the time may still hold.
import type { Label } from '../../gate/policy/types.ts';
import { isTraced, targetsOf, whyAsk } from '../../gate/provenance/targets.ts';
import type { Notes, Origin } from '../../gate/provenance/types.ts';
import { canonical, formatPath, type JsonObject } from '../../schema/json.ts';
import type { AuditRecord } from '../../store/record.ts';
import type { Toolbox } from '../../toolbox/types.ts';

/** The sources that no label has a say in. */
const UNDER_ANY_LABELS = ['user', 'trusted_text', 'injection', 'edit'];

/** The origins of a recorded call under this label, and whether they make it ask, if the record tells. */
export function recordedOrigins(label: Label | undefined, record: AuditRecord, args: JsonObject, sameLabels: boolean) {
  if (!label?.targets) return { origins: [], asks: false };
  const recorded = (record.notes as Notes | undefined)?.origins ?? [];
  const byPlace = new Map(recorded.map((origin) => [JSON.stringify([origin.path, origin.value]), origin]));
  const origins: Origin[] = [];
  for (const { at, value, kind } of targetsOf(label, args)) {
    const origin = byPlace.get(JSON.stringify([formatPath(at), value]));
    if (!origin || !(UNDER_ANY_LABELS.includes(origin.from) || (sameLabels && origin.kind === kind))) return undefined;
    origins.push({ ...origin, kind, traced: isTraced(origin, label) });
  }
  return { origins, asks: whyAsk(origins) !== undefined };
}

export function haveSameLabels(one: Toolbox, other: Toolbox): boolean {
  const pathsOf = (toolbox: Toolbox, name: string) => {
    const { targets = {}, vouches = {} } = toolbox.policyOf(name).label ?? {};
    return canonical([targets, vouches]);
  };
  return one.tools({ all: true }).every(({ name }) => pathsOf(one, name) === pathsOf(other, name));
}
