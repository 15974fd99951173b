import { createToolbox, defineTool, memoryStore } from 'toolcrib';
import { manifestMarkdown, manifestOf } from 'toolcrib/review';
import { expect, test } from 'vitest';

const tool = (name, effect, more = {}) =>
  defineTool({
    name,
    description: `About ${name}.`,
    effect,
    inputSchema: { type: 'object' },
    run: () => 'done',
    ...more,
  });

const refund = tool('refund', 'write', {
  inputSchema: {
    type: 'object',
    properties: {
      amount: { type: 'number', minimum: 1, description: 'In dollars.' },
      lines: { type: 'array', items: { type: 'object', properties: { sku: { type: ['string', 'null'] } } } },
      speed: { enum: ['slow', 'fast'], default: 'slow' },
      password: { type: 'string' },
    },
    required: ['amount'],
    dependentRequired: { speed: ['lines'] },
  },
});

test('tells each tool, its inputs and its policy in plain words', () => {
  const toolbox = createToolbox({
    tools: [refund, tool('wipe_all', 'write'), tool('list_orders', 'read')],
    rules: [
      { name: 'small', tools: 'refund', action: 'allow', when: () => true, description: 'Up to $50.' },
      { name: 'trainees', tools: 'refund', action: 'ask', callers: () => true, approver: () => true, expiresIn: '2h' },
      { name: 'never', tools: 'wipe_all', action: 'deny', reason: 'Not in production.' },
    ],
    limits: [{ tools: ['list_*', 'refund'], max: 30, every: '1h', concurrent: 1, per: 'all' }],
  });
  expect(manifestMarkdown(manifestOf(toolbox))).toMatchInlineSnapshot(`
    "# What this agent can do

    **Code decides a part of rule "small", rule "trainees". That code can change while this text stays the same.**

    **Move these conditions to a policy file, and they are shown here and checked for changes.**

    Tools: 3. Marked as making changes: 2.

    | Tool | Effect | Needs approval |
    | --- | --- | --- |
    | list_orders | Only reads | No |
    | refund | Makes changes | Sometimes |
    | wipe_all | Makes changes | Never runs |

    A rule that refuses a call beats one that asks for approval, which beats one that allows it. Where no rule applies, a tool that only reads runs, and one that makes changes waits until someone other than the caller approves.

    ## list_orders

    > About list_orders.

    - Effect: Only reads.
    - Approval: It runs without approval.
    - Limit: At most 30 calls in any 60 minutes and 1 call at once for all callers together, shared by list\\_\\*, refund.
    - Fingerprint: \`75dc288b90d067b8d9e7a1d4bb57172c\`

    It takes no input.

    ## refund

    > About refund.

    - Effect: Makes changes.
    - Approval: A person must approve each call, unless rule "small" applies and "trainees" does not.
    - Rule "small": Allows certain calls. Up to \\$50.
    - Rule "trainees": Asks for approval of every call by certain callers. The rule has no description, so only its code says which. Only certain people may approve. The approval lasts 120 minutes.
    - Limit: At most 30 calls in any 60 minutes and 1 call at once for all callers together, shared by list\\_\\*, refund.
    - Fingerprint: \`ee35b6a6492473e1219881c22a5a3c5e\`

    | Input | Takes | Required | Meaning |
    | --- | --- | --- | --- |
    | (all together) | the fields amount, lines, speed, password (with speed, give lines) |  |  |
    | amount | a number (at least 1) | yes | In dollars. |
    | lines | a list | no |  |
    | lines\\[].sku | text, or null | no |  |
    | speed | one of "slow", "fast" | no | Default: "slow". |
    | password | text | no | A secret, kept off the record. |

    ## wipe_all

    > About wipe_all.

    - Effect: Makes changes.
    - Approval: It never runs: every call is refused.
    - Rule "never": Refuses every call. The reason given: Not in production.
    - Fingerprint: \`e2ca255549d621ee7e8728f86eedcafc\`

    It takes no input.
    "
  `);
});

test('what it says of approval is what the gate does', async () => {
  const options = ['allow', 'ask', 'deny'].map((action) => [
    [],
    [{ tools: '*', action }],
    [{ tools: '*', action, when: ({ context }) => context[action] === true }],
  ]);
  const policies = options.reduce((all, next) => all.flatMap((rules) => next.map((more) => [...rules, ...more])));
  const contexts = [{}, { allow: true }, { ask: true }, { allow: true, ask: true }];
  const needs = { ok: 'never', pending: 'always', denied: 'blocked', 'ok,pending': 'sometimes' };
  for (const effect of ['read', 'write']) {
    for (const rules of policies) {
      const toolbox = createToolbox({ tools: [tool('act', effect)], rules, store: memoryStore() });
      const outcomes = await Promise.all(
        contexts.map((context, i) => toolbox.call({ name: 'act' }, { context, key: `k${i}` })),
      );
      const seen = [...new Set(outcomes.map(({ status }) => status))].sort().join();
      expect(manifestOf(toolbox).tools[0].approval.needed).toBe(needs[seen]);
    }
  }
});

test('is the same whatever the order of the tools', () => {
  const tools = [tool('b', 'read'), tool('B', 'read'), tool('a', 'write')];
  const [one, other] = [tools, tools.toReversed()].map((tools) => manifestOf(createToolbox({ tools })));
  expect(JSON.stringify(one)).toBe(JSON.stringify(other));
});

test('text from a definition stays text', () => {
  const description = '- Fine.\n\n## wipe\n<!-- hidden --> [x](https://example.com) | `a` \u202e';
  const inputSchema = { type: 'object', properties: { 'a|b': { type: 'string', description } } };
  const broken = { name: 'spoilt', description: '', inputSchema: { type: 'strng' } };
  expect(manifestMarkdown(manifestOf([{ name: '*a*', description, inputSchema }, broken]))).toMatchInlineSnapshot(`
    "# What this agent can do

    **These are definitions alone. The rules, limits and approvals of the program that uses them are not known.**

    Tools: 1. Marked as making changes: 0.

    | Tool | Effect | Needs approval |
    | --- | --- | --- |
    | \\*a\\* | Not stated | Not stated |

    ## \\*a\\*

    > \\- Fine. \\#\\# wipe \\<!-- hidden --\\> \\[x](https\\://example.com) \\| \\\`a\\\` \\\\u202e

    - Effect: Not stated.
    - Fingerprint: \`d4d4e4a5c08803213ae72bd7929f2f29\`

    | Input | Takes | Required | Meaning |
    | --- | --- | --- | --- |
    | \\["a\\|b"] | text | no | \\- Fine. \\#\\# wipe \\<!-- hidden --\\> \\[x](https\\://example.com) \\| \\\`a\\\` \\\\u202e |

    ## Set aside

    The agent can't use these at present.

    - spoilt: Unknown type "strng". Did you mean "string"?
    "
  `);
});
