import type { Position } from '../../files/data-file.ts';
import { millisecondsOf } from '../../gate/time.ts';
import { type Json, type JsonObject, own, type Path } from '../../schema/json.ts';
import { nearest } from '../../schema/nearest.ts';
import { readSchema } from '../../schema/schema.ts';
import type { Caller } from '../../tool/tool.ts';
import { type PolicyVerdict, VERDICTS } from '../rehearsal.ts';
import { checkDocument, type Source } from '../source.ts';

export interface Step {
  caller: Caller;
  /** What the user writes before this call. */
  user?: string;
  tool: string;
  args: JsonObject;
  expect: PolicyVerdict;
  /** The rule or limit that must decide. */
  rule?: string;
  /** What the handler is taken to return, or the message of the `ToolError` that it is taken to throw. */
  result?: Json;
  error?: string;
  /** Who approve, in turn, if the call asks. `expect` is about what happens after that. */
  approvers: Caller[];
  /** The time since the step before. */
  afterMs: number;
  position?: Position;
}

/** One conversation, on an empty store. */
export interface Case {
  name: string;
  startsAt: number;
  steps: Step[];
}

const TEXT = { type: 'string' };
const IDENTITY = {
  type: 'object',
  required: ['id'],
  properties: { id: { type: 'string', minLength: 1 } },
  additionalProperties: true,
};
const PERSON = { anyOf: [TEXT, IDENTITY] };
const CALL = {
  caller: PERSON,
  user: TEXT,
  tool: TEXT,
  args: { type: 'object' },
  expect: { enum: [...VERDICTS] },
  rule: TEXT,
  result: {},
  error: TEXT,
  approvers: { type: 'array', items: PERSON },
  after: { type: 'string', pattern: '^[1-9]\\d* ?(ms|s|m|h|d)$' },
};
const TIME = { type: 'string', format: 'date-time' };
const STEPS = { type: 'array', minItems: 1, items: { type: 'object', required: ['tool'], properties: CALL } };
const SCHEMA = {
  type: 'object',
  required: ['cases'],
  properties: {
    version: { const: 1 },
    callers: { type: 'object', additionalProperties: IDENTITY },
    now: TIME,
    cases: {
      type: 'array',
      minItems: 1,
      items: { type: 'object', properties: { name: TEXT, now: TIME, steps: STEPS, ...CALL } },
    },
  },
};

/** `known` has the names that a step may use, and the caller of a case that names none. */
export function readCases(source: Source, known: { tools: string[]; caller: Caller }): Case[] {
  checkDocument(source, readSchema(SCHEMA));
  const { callers, now, cases } = source.value as {
    callers?: Record<string, Caller>;
    now?: string;
    cases: JsonObject[];
  };

  function personAt(path: Path, given: Json): Caller {
    if (typeof given !== 'string') return given as Caller;
    const person = callers ? own(callers, given) : { id: given };
    if (person) return person;
    throw source.errorAt(
      path,
      `"${given}" is not among \`callers\`, which has ${Object.keys(callers ?? {}).join(', ')}.`,
    );
  }

  function stepAt(path: Path, fields: JsonObject, caller: Caller): Step {
    const { user, tool, args = {}, expect = 'allow', rule, result, error, approvers = [], after } = fields;
    if (!known.tools.includes(tool as string)) {
      const [near] = nearest(String(tool), known.tools, 1);
      throw source.errorAt([...path, 'tool'], `There is no tool "${tool}".${near ? ` Did you mean "${near}"?` : ''}`);
    }
    return {
      ...({ user, tool, args, expect, rule, result, error } as Pick<Step, 'tool' | 'args' | 'expect'>),
      caller: fields.caller === undefined ? caller : personAt([...path, 'caller'], fields.caller),
      approvers: (approvers as Json[]).map((each, i) => personAt([...path, 'approvers', i], each)),
      afterMs: after === undefined ? 0 : millisecondsOf(after as string, '`after`'),
      position: source.positionOf(path),
    };
  }

  return cases.map((fields, index) => {
    const path = ['cases', index];
    const { name = `cases[${index}]`, now: start = now, caller: named, steps, ...call } = fields;
    const listed = (steps as JsonObject[] | undefined) ?? [call];
    if (steps ? Object.keys(call).length > 0 : !call.tool)
      throw source.errorAt(path, 'A case has either `tool` and `expect`, or `steps`.');
    if (!listed.some(({ expect }) => expect))
      throw source.errorAt(path, `Say what to \`expect\`: ${VERDICTS.join(', ')}.`);
    const caller = named === undefined ? known.caller : personAt([...path, 'caller'], named);
    return {
      name: name as string,
      startsAt: start ? Date.parse(start as string) : Date.now(),
      steps: listed.map((step, i) => stepAt(steps ? [...path, 'steps', i] : path, step, caller)),
    };
  });
}
