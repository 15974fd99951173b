import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { createToolbox } from 'toolcrib';
import { parsePolicy } from 'toolcrib/policy';
import { lintTools, manifestMarkdown, manifestOf } from 'toolcrib/review';
import { describe, expect, test } from 'vitest';
import { project, toolcrib } from '../support/cli.ts';
import { spyTool } from '../support/stores.ts';
import { shopTools } from './shop.ts';

const pay = spyTool('pay', 'write', {
  inputSchema: {
    type: 'object',
    properties: {
      amount: { type: 'number', minimum: 0 },
      payee_id: { type: 'integer' },
      to: { type: 'string' },
      speed: { enum: ['slow', 'fast'] },
      urgent: { type: 'boolean' },
      tags: { type: 'array', items: { type: 'string' } },
      note: { type: 'string' },
    },
    required: ['amount', 'payee_id', 'to', 'speed', 'urgent', 'tags'],
  },
});
const boxOf = (parts, tools = [pay, ...shopTools()]) =>
  createToolbox({ tools, policy: parsePolicy({ version: 1, ...parts }, { functions: { isVip: () => true } }) });
const entryOf = (parts) => manifestOf(boxOf(parts)).tools.find(({ name }) => name === 'pay');
const rule = (action, when, name = action) => ({ name, tools: 'pay', action, when });

describe('the manifest', () => {
  test.each([
    ['args.amount <= 50', 'amount is at most 50'],
    ["caller.role != 'agent' || !args.urgent", `the caller's role is not "agent" or urgent is false`],
    [
      "args.speed in ['slow'] && (has(args.note) || size(args.tags) > 2)",
      'speed is one of ["slow"] and (note is given or the size of tags is more than 2)',
    ],
    ["!args.to.endsWith('@x.co')", 'to does not end with "@x.co"'],
    ["args.tags.all(t, t.startsWith('a'))", 'every item of tags is such that (the item starts with "a")'],
    [
      "!history.exists(c, c.tool == 'get_order' && c.result.id == args.to)",
      'no earlier call to "get_order" is such that (its result.id is to)',
    ],
    ["writes.exists(w, w.tool == 'pay')", 'some other write to "pay" was made'],
    ['(args.amount + 1) * 2 > 9 && args.urgent', '(args.amount + 1) * 2 > 9 holds and urgent is true'],
  ])('shows %s', (when, words) => {
    expect(entryOf({ rules: [rule('allow', when)] }).rules[0].text).toBe(`Allows a call if ${words}.`);
  });

  test('shows approvers, budgets and injected arguments', () => {
    const { rules, limits, injected, inputs, approval } = entryOf({
      inject: [{ tools: 'pay', args: { to: 'caller.account' } }],
      rules: [
        rule('allow'),
        {
          ...rule('ask'),
          callers: 'caller.trainee',
          approver: ['caller', "by.role == 'lead'"],
          approvals: 2,
          expiresIn: '150m',
        },
      ],
      limits: [
        { name: 'daily', tools: 'pay', sum: 'args.amount', max: 500, every: '1d', per: 'args.payee_id', else: 'ask' },
      ],
    });
    expect([approval, ...injected, rules[1], ...limits].map(({ text }) => text)).toEqual([
      'A person must approve a call when rule "ask" applies. A person must approve a call that would exceed the limit "daily".',
      "to is the caller's account, and the model can't set it.",
      `Asks for approval of every call, but only when the caller's trainee is true. The caller may confirm, and someone other than the caller may approve if the approver's role is "lead". It takes 2 different people. The approval lasts 9000 seconds.`,
      'At most 500 in total of amount in any 24 hours for each different payee_id. A call beyond that asks for approval. Anyone but the caller may approve.',
    ]);
    expect(inputs.map(({ name }) => name)).not.toContain('to');
  });

  test("flags only what is code, such as a call of the user's function", () => {
    const caveats = (when) => manifestOf(boxOf({ rules: [rule('allow', when)] })).caveats;
    expect([caveats('args.urgent'), caveats('isVip(args.to)')]).toEqual([
      [],
      [expect.stringContaining('rule "allow"')],
    ]);
  });

  test('two conditions have the same page only if they are written alike but for brackets', () => {
    const atoms = [
      'args.amount > 5',
      'args.amount >= 5',
      'args.amount - (1 - 2) > 5',
      'args.amount - 1 - 2 > 5',
      'args.urgent',
      "args.to == 'a b'",
      "args.to == 'a  b'",
      "args.to == 'a\\u00a0b'",
      "args.tags.exists(t, t == 'a')",
      "args.tags.all(t, t == 'a')",
    ];
    const { tree } = fc.letrec((tie) => ({
      tree: fc.oneof(
        { maxDepth: 3 },
        fc.constantFrom(...atoms),
        fc.tuple(fc.constant('!'), tie('tree')),
        fc.tuple(fc.constantFrom('&&', '||'), tie('tree'), tie('tree')),
      ),
    }));
    const write = (node, within?) => {
      if (typeof node === 'string') return `(${node})`;
      const [sign, ...parts] = node;
      if (sign === '!') return `!(${write(parts[0])})`;
      const text = parts.map((part) => write(part, sign)).join(sign);
      return sign === within ? text : `(${text})`;
    };
    const conditions = new Set(fc.sample(tree, { seed: 1, numRuns: 600 }).map((node) => write(node)));
    const pages = [...conditions].map((when) =>
      manifestMarkdown(manifestOf(boxOf({ rules: [rule('deny', when)] }, [pay]))),
    );
    expect([conditions.size > 200, new Set(pages).size]).toEqual([true, conditions.size]);
  });

  test.each(['TOOLS.md', 'tools.json'])(
    '--check %s fails when a threshold is raised, and not for want of the advice',
    async (file) => {
      const policy = (most) => `version: 1\nrules:\n  - { tools: pay, action: allow, when: args.amount <= ${most} }\n`;
      const folder = project({
        'policy.yaml': policy(50),
        'toolcrib.config.js': `import { createToolbox, defineTool } from 'toolcrib';
        import { loadPolicy } from 'toolcrib/policy';
        const pay = defineTool({ name: 'pay', description: 'Pay.', effect: 'write', inputSchema: { amount: 'number' }, run() {} });
        export default createToolbox({ tools: [pay], rules: [{ tools: 'pay', action: 'deny', when: () => false }], policy: loadPolicy('policy.yaml') });`,
      });
      const { stdout } = await toolcrib(folder, ['manifest', ...(file.endsWith('json') ? ['--json'] : [])]);
      const withoutAdvice = stdout.replace(/\*\*Move these.*\n\n|,\s+"Move these.*/, '');
      expect(withoutAdvice).not.toBe(stdout);
      writeFileSync(join(folder, file), withoutAdvice);
      expect((await toolcrib(folder, ['manifest', '--check', file])).code).toBe(0);
      writeFileSync(join(folder, 'policy.yaml'), policy(5000));
      expect((await toolcrib(folder, ['manifest', '--check', file])).code).toBe(1);
    },
  );
});

describe('lint', () => {
  function findings(parts, tools?) {
    const toolbox = boxOf(parts, tools);
    return lintTools(toolbox.tools({ all: true }), { toolbox, apis: [] })
      .filter((found) => /^(rule-|unbounded)/.test(found.rule))
      .map((found) => `${found.rule} ${/"(.*?)"/.exec(found.reason)[1]}`);
  }

  test.each([
    'false',
    'args.amount > 100 && args.amount < 50',
    'args.amount < 0',
    'args.payee_id > 1 && args.payee_id < 2',
    "args.speed == 'fsat'",
    "args.speed != 'slow' && args.speed != 'fast'",
    "args.to == 'a' && args.to in ['b', 'c']",
    'args.urgent && args.urgent == false',
    'size(args.tags) < 0',
    "tool == 'refund'",
    'isVip(args.to) && !isVip(args.to)',
  ])('%s never matches', (when) => {
    expect(findings({ rules: [rule('deny', when)] })).toEqual(['rule-never-matches deny']);
  });

  test.each([
    'args.amount > 1 && args.amount < 2',
    'args.amount <= 0',
    "args.to != 'a' && args.to != 'b'",
    "caller.level != 1 && caller.level != 'x'",
    "args.to > 'a' && args.to < 'b'",
    "history.exists(c, c.tool == 'pay')",
  ])('%s can', (when) => {
    expect(findings({ rules: [rule('deny', when)] })).toEqual([]);
  });

  test.each([
    [[rule('allow', 'args.amount <= 50'), rule('ask')], ['allow']],
    [[rule('ask', 'args.amount > 5000'), rule('deny', 'args.amount > 1000')], ['ask']],
    [[rule('ask', 'args.amount > 5'), rule('deny', 'args.urgent'), rule('deny', '!args.urgent', 'b')], ['ask']],
    [[rule('allow', 'args.amount <= 50'), rule('allow', 'args.amount < 20', 'b')], ['b']],
    [[rule('ask', 'args.amount > 50'), rule('ask', 'args.amount > 50', 'b')], []],
    [[rule('ask', 'args.amount >= 1000'), rule('deny', 'args.amount > 1000')], []],
  ])('of %j, %j are shadowed', (rules, names) => {
    expect(findings({ rules })).toEqual(names.map((name) => `rule-shadowed ${name}`));
  });

  test.each([
    [{ rules: [rule('allow')] }, true],
    [{ rules: [rule('allow', "args.amount > 0 && args.speed == 'slow'")] }, true],
    [{ rules: [rule('allow')], limits: [{ tools: 'pay', concurrent: 1 }] }, true],
    [{ rules: [rule('allow', 'args.amount <= 50')] }, false],
    [{ rules: [rule('allow', 'args.amount * 2 <= 50')] }, false],
    [{ rules: [rule('allow'), rule('ask', 'args.amount > 50')] }, false],
    [{ rules: [rule('allow')], limits: [{ tools: 'pay', sum: 'args.amount', max: 5, every: '1d' }] }, false],
    [{ rules: [{ tools: 'get_order', action: 'allow' }] }, false],
  ])('%j leaves a write unbounded: %s', (parts, unbounded) => {
    expect(findings(parts)).toEqual(unbounded ? ['unbounded-allow allow'] : []);
  });

  test('a write with no amount is unbounded only if nothing ever stops it', () => {
    const tools = [spyTool('pay', 'write', { inputSchema: { to: 'string' } })];
    expect(findings({ rules: [rule('allow')] }, tools)).toEqual(['unbounded-allow allow']);
    expect(findings({ rules: [rule('allow', "args.to == 'me'")] }, tools)).toEqual([]);
  });
});
