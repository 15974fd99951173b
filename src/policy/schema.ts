import type { JsonObject } from '../schema/json.ts';

const text = (description: string) => ({ type: 'string', description });
const count = (description: string) => ({ type: 'integer', minimum: 1, description });
const duration = (description: string) => ({
  type: ['string', 'number'],
  pattern: '^\\d+(\\.\\d+)? ?(ms|s|m|h|d)$',
  exclusiveMinimum: 0,
  description: `${description} Text such as 30s, 12h or 7d, or milliseconds.`,
});
const oneOrMore = (description: string) => ({
  type: ['string', 'array'],
  items: { type: 'string' },
  minItems: 1,
  description,
});
/** YAML reads `true` and `50` as other than text, and they are expressions too. */
const expression = (description: string) => ({ type: ['string', 'number', 'boolean'], description });
const listOf = (description: string, required: string[], properties: JsonObject) => ({
  type: 'array',
  description,
  items: { type: 'object', required, properties, additionalProperties: false },
});

const kinds = (description: string) => ({
  type: 'object',
  minProperties: 1,
  additionalProperties: { type: 'string', minLength: 1 },
  description: `${description} Each key is a dotted path, and its value names a kind of value.`,
});

const COMMON = {
  name: text('For the record and the manifest.'),
  description: text('For the manifest.'),
  tools: oneOrMore("A tool's name, a glob such as search_*, or a list of them."),
};

const USES = {
  type: 'array',
  items: { enum: ['history', 'writes'] },
  description: 'What it reads of the conversation. In a file, this is found out from the expressions.',
};

const ASKING = {
  approver: oneOrMore('Who may approve: caller, an expression about `by`, or a list of them, any of which will do.'),
  approvals: count('How many different people must approve. 1 by default.'),
  expiresIn: duration('How long the approval lives.'),
};

/**
 * The JSON Schema of a policy file.
 *
 * The package has it as `toolcrib/policy.schema.json`, for editors.
 */
export const POLICY_SCHEMA: JsonObject = {
  $schema: 'http://json-schema.org/draft-07/schema#',
  title: 'A toolcrib policy',
  type: 'object',
  required: ['version'],
  additionalProperties: false,
  properties: {
    $schema: text('Where an editor finds this schema.'),
    version: { const: 1, description: 'The version of the format.' },
    inject: listOf('Arguments that the model is not sent, and that the gate fills in.', ['tools', 'args'], {
      ...COMMON,
      args: {
        type: 'object',
        minProperties: 1,
        additionalProperties: expression('An expression, such as caller.account.'),
        description: 'The value of each argument.',
      },
    }),
    rules: listOf(
      'deny beats ask, and ask beats allow. With no rule, a read runs and a write asks.',
      ['tools', 'action'],
      {
        ...COMMON,
        action: { enum: ['allow', 'ask', 'deny'] },
        callers: expression(
          'Whom the rule is for: an expression about `caller`. A deny with no `when` hides its tools.',
        ),
        when: expression('Which calls the rule is for, such as args.amount <= 50.'),
        uses: USES,
        reason: text('Told to the model by a deny, and to the approver by an ask.'),
        ...ASKING,
      },
    ),
    limits: listOf('Limits on the number of calls, and budgets.', ['tools'], {
      ...COMMON,
      sum: expression('What a call takes from the budget, such as args.amount. Without it, `max` counts calls.'),
      max: { type: 'number', exclusiveMinimum: 0, description: 'The most in any span of `every`.' },
      every: duration('The window of `max`.'),
      concurrent: count('The most calls that run at once.'),
      per: text('Who shares one allowance: caller (the default), all, conversation, or an expression.'),
      uses: USES,
      else: { enum: ['ask'], description: 'Ask a person when the limit is full, in place of refusing.' },
      ...ASKING,
    }),
    provenance: {
      type: 'object',
      description: "A label for each tool, by its name. A call asks if a target can't be traced to a trusted source.",
      additionalProperties: {
        type: 'object',
        additionalProperties: false,
        properties: {
          targets: kinds('The arguments that say where the action goes, or what it acts on.'),
          vouches: kinds("The fields of the result that outsiders can't set."),
          userOnly: { type: 'boolean', description: 'Only what the user wrote traces a target.' },
          approver: ASKING.approver,
        },
      },
    },
  },
};
