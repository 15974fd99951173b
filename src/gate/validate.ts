import { checkArguments, NOT_VALID } from '../dialect/arguments.ts';
import { formatPath, type JsonObject } from '../schema/json.ts';
import { copyJson } from '../schema/parse-json.ts';
import { MAX_PROBLEMS } from '../schema/problem.ts';
import { clip } from '../schema/rule-text.ts';
import { fingerprintOf } from '../tool/fingerprint.ts';
import { callSchemaOf } from '../tool/schemas.ts';
import type { Tool } from '../tool/tool.ts';
import { unwrap } from './deferral.ts';
import { lookUp, notFound, type Target } from './look-up.ts';
import { type End, MAX_NAME, type Passage, type ValidCall } from './passage.ts';
import type { NamedRule } from './policy.ts';
import { hides } from './rules.ts';
import { Secrets } from './secrets.ts';
import { within } from './time.ts';

/** The most wrong fields, and the most repairs, that a record names. */
const MAX_LISTED = 20;

/** Checks a call's arguments, and makes the copy of them that may be stored and shown. */
function readArguments({ tool, raw, codec, repairs }: Target) {
  const schema = callSchemaOf(tool);
  const checked = checkArguments(schema, raw, codec);
  if (checked.ok && repairs) checked.repairs.unshift(...repairs);
  const secrets = new Secrets(tool);
  const shown = checked.args && secrets.hideInArguments(checked.args, schema, checked.ok ? undefined : checked.strays);
  // A check that gave up early, with too many wrong fields or with none, has not found every stray key.
  const thorough = checked.ok || (checked.fields.length > 0 && checked.fields.length < MAX_PROBLEMS);
  return { checked, secrets, shown: thorough ? shown : undefined };
}

/** The steps that need neither the store nor the user's code: look up, parse, decode and validate. */
export function validate(passage: Passage): ValidCall | End {
  const { site, caller, facts, options } = passage;
  const addressed = unwrap(site.registry.deferral, { call: passage.call, compiledList: options.compiledList });
  const target = lookUp(site.registry, addressed);
  if (!target) {
    const { call, compiledList } = addressed;
    facts.tool = compiledList?.find(call.name)?.definition.name ?? clip(call.name, MAX_NAME);
    facts.argsLength = lengthOf(call.arguments);
    passage.say({ step: 'look_up', passed: false });
    return notFound(site.registry, addressed, caller);
  }
  const { tool } = target;
  facts.tool = tool.name;
  facts.fingerprint = fingerprintOf(tool);
  facts.effect = tool.effect;
  facts.stage = tool.stage;
  passage.say({ step: 'look_up', passed: true, stage: tool.stage });

  const { checked, secrets, shown } = readArguments(target);
  passage.secrets = secrets;
  if (shown) facts.args = shown;
  else facts.argsLength = lengthOf(target.raw);
  if (checked.ok) {
    if (checked.repairs.length > 0) {
      facts.repairs = checked.repairs
        .slice(0, MAX_LISTED)
        .map(({ path, kind }) => ({ path: secrets.scrub(path), kind }));
    }
    passage.say({ step: 'validate', passed: true, args: shown, repairs: facts.repairs });
    return { passage, tool, args: checked.args, shown: shown as JsonObject };
  }
  return invalid(passage, checked.fields, checked.error, checked.recordedError);
}

export function invalid(passage: Passage, fields: string[], text: string, recordedText = text): End {
  const { site, caller, facts, secrets } = passage;
  // An error about the arguments would describe a tool that this caller is not meant to see.
  const hiding = site.registry.policyOf(facts.tool).rules.find((rule) => hides(rule, caller));
  if (hiding) return denied(passage, hiding);
  facts.fields = fields.slice(0, MAX_LISTED).map((field) => clip(secrets.scrub(field), MAX_NAME));
  passage.say({ step: 'validate', passed: false, args: facts.args, fields: facts.fields });
  return { status: 'invalid', fields, text, safeText: secrets.scrub(recordedText) };
}

export function denied(passage: Passage, rule: NamedRule, threw?: { error: unknown }): End {
  passage.facts.rule = rule.name;
  passage.say({ step: 'rules', passed: false, action: 'deny', rule: rule.name });
  const why = threw ? `Its permission could not be checked. ${passage.refer(threw.error)}` : rule.reason;
  const text = `This call is not allowed. ${why ?? 'Do not try it again.'}`;
  return { status: 'denied', cause: 'rule', rule: rule.name, text, ...threw };
}

/** Runs a Standard Schema's own parse, which gives the value that rules and handler see. */
export async function parse(
  tool: Tool,
  args: JsonObject,
  timeoutMs: number,
): Promise<{ ok: true; value: unknown } | { ok: false; fields: string[]; text: string }> {
  const parsed = tool.parse && (await within(tool.parse(args), timeoutMs, "The schema's own parse"));
  if (!parsed || parsed.ok) return parsed ?? { ok: true, value: args };
  const fields = parsed.issues.map(({ path }) => formatPath(path));
  const lines = parsed.issues.slice(0, MAX_LISTED).map(({ message }, i) => `- ${fields[i] || 'arguments'}: ${message}`);
  return {
    ok: false,
    fields: [...new Set(fields)],
    text: [NOT_VALID, ...lines].join('\n'),
  };
}

/** An object that is not JSON, or is past the limits, has none: to measure it might take any amount of memory. */
function lengthOf(raw: unknown): number | undefined {
  if (typeof raw === 'string') return raw.length;
  const reading = copyJson(raw ?? {});
  return reading.ok ? JSON.stringify(reading.value).length : undefined;
}
