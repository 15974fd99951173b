import type { Label } from '../../gate/policy/types.ts';
import { fingerprintOf } from '../../tool/fingerprint.ts';
import { definitionFault } from '../../tool/schemas.ts';
import type { Effect, SetAside, ToolDefinition } from '../../tool/tool.ts';
import { gateOf, isToolbox, type Toolbox } from '../../toolbox/types.ts';
import { inputsOf, type ManifestInput } from './inputs.ts';
import {
  type ApprovalNeed,
  approvalOf,
  codeCaveats,
  injectionInWords,
  labelInWords,
  limitInWords,
  ruleInWords,
} from './policy-words.ts';

const MANIFEST_VERSION = 1;

/**
 * All that an agent can do.
 *
 * Plain JSON, and the same on every machine and in every run.
 */
export interface Manifest {
  version: typeof MANIFEST_VERSION;
  /** Why it may not be the whole answer. Empty if it is. */
  caveats: string[];
  tools: ManifestTool[];
  setAside: SetAside[];
}

export interface ManifestTool {
  name: string;
  description: string;
  /** `null` for a bare definition that doesn't say. */
  effect: Effect | null;
  /** `null` for a bare definition, which has no policy. */
  approval: ApprovalNeed | null;
  inputs: ManifestInput[];
  /** The arguments that the gate fills in, if any. They are not among `inputs`. */
  injected?: { name: string; text: string }[];
  rules: { name: string; action: 'allow' | 'ask' | 'deny'; text: string }[];
  limits: { name: string; text: string }[];
  /** Its label, if it has one. */
  provenance?: Pick<Label, 'targets' | 'vouches' | 'userOnly'> & { text: string };
  fingerprint: string;
}

const BARE =
  'These are definitions alone. The rules, limits and approvals of the program that uses them are not known.';
export const SERVER_DOWN = "A server's list of tools could not be read, so the agent may have more tools than these.";

/**
 * Lists all that a toolbox or its definitions can do.
 *
 * Tools that a rule hides are included.
 */
export function manifestOf(source: Toolbox | Iterable<ToolDefinition>, setAside: readonly SetAside[] = []): Manifest {
  const toolbox = isToolbox(source) ? source : undefined;
  const definitions = isToolbox(source) ? source.tools({ all: true }) : source;
  const tools: ManifestTool[] = [];
  const unusable = [...(toolbox?.setAside ?? setAside)];
  for (const definition of definitions) {
    const fault = definitionFault(definition);
    if (fault) unusable.push({ name: definition.name, reason: fault.message });
    else tools.push(entryOf(definition, toolbox));
  }
  const isPartial = toolbox
    ? gateOf(toolbox).sources.some((server) => server.mayOffer('*'))
    : setAside.some(({ name }) => name.endsWith('*'));
  return {
    version: MANIFEST_VERSION,
    caveats: [...(isPartial ? [SERVER_DOWN] : []), ...(toolbox ? codeCaveats(toolbox) : [BARE])],
    tools: tools.sort(byName),
    setAside: unusable.map(({ name, reason }) => ({ name, reason })).sort(byName),
  };
}

/** Not `localeCompare`, which differs from one machine to the next. */
const byName = (a: { name: string }, b: { name: string }) => Number(a.name > b.name) - Number(a.name < b.name);

function entryOf(tool: ToolDefinition, toolbox: Toolbox | undefined): ManifestTool {
  const { name, description = '', effect = null } = tool;
  const policy = toolbox?.policyOf(name);
  const injected = [...(toolbox?.gate.injectedInto(name) ?? [])].map(([key, injection]) => ({
    name: key,
    text: injectionInWords(key, injection),
  }));
  return {
    name,
    description,
    effect,
    approval: policy && effect ? approvalOf(effect, policy) : null,
    inputs: inputsOf(tool),
    ...(injected.length > 0 && { injected }),
    rules: policy?.rules.map((rule) => ({ name: rule.name, action: rule.action, text: ruleInWords(rule) })) ?? [],
    limits: policy?.limits.map((limit) => ({ name: limit.name, text: limitInWords(limit) })) ?? [],
    ...(policy?.label && { provenance: provenanceOf(policy.label) }),
    fingerprint: fingerprintOf(tool),
  };
}

function provenanceOf(label: Label): ManifestTool['provenance'] {
  const { targets, vouches, userOnly } = label;
  return {
    ...(targets && { targets }),
    ...(vouches && { vouches }),
    ...(userOnly && { userOnly }),
    text: labelInWords(label),
  };
}
