import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parsePolicy, replayPolicy, testPolicy } from 'toolcrib/policy';
import { lintTools, manifestMarkdown, manifestOf } from 'toolcrib/review';
import { expect, test } from 'vitest';
import { execute, project, ROOT, toolcrib } from '../support/cli.ts';
import { ALLOW, BOB, chatOn, EVE, LABELS, open } from './mail.ts';

const fileOf = (provenance, rules = []) => parsePolicy({ version: 1, rules, provenance });
const fromFile = (...parts) => open({ provenance: undefined, policy: fileOf(...parts) });

test('a file has labels, with an approver, and rules that read the origins', async () => {
  const when = "origins.exists(o, o.from == 'text' && has(o.tool) && o.tool == 'read_email')";
  const labels = { send_email: { ...LABELS.send_email, approver: "by.role == 'lead'" } };
  const box = fromFile(labels, [{ name: 'not-from-mail', tools: '*', action: 'deny', when }]);
  const chat = chatOn(box);
  await chat.gives('read_email', EVE);
  expect(await chat.call('send_email', { to: EVE })).toMatchObject({ status: 'denied', rule: 'not-from-mail' });
  const { approvalId } = await chat.call('send_email', { to: BOB });
  const approves = async (role) => (await box.approvals.approve(approvalId, { by: { id: 'sue', role } })).ok;
  expect([await approves('clerk'), await approves('lead')]).toEqual([false, true]);
  expect(await chat.status('send_email', { to: BOB })).toBe('ok');
  expect(() => open({ policy: fileOf(labels) })).toThrow('has a label in the code and in the policy file');
  expect(() => fileOf({ send_email: { target: {} } })).toThrow('target');
});

test("a case gives the user's words, and a failure says where a target came from", async () => {
  const steps = [
    { user: `Write to ${BOB}`, tool: 'read_email', result: EVE },
    { tool: 'send_email', args: { to: BOB }, expect: 'allow' },
    { tool: 'send_email', args: { to: EVE }, expect: 'ask', rule: 'untraced-target' },
    { tool: 'send_email', args: { cc: EVE }, expect: 'allow' },
  ];
  const folder = project({ 'cases.json': JSON.stringify({ cases: [{ steps }] }) });
  const { cases } = await testPolicy(open(), join(folder, 'cases.json'));
  expect(cases[0].failure).toMatchObject({
    step: 4,
    details: [expect.stringContaining('text of read_email at step 1')],
  });
});

test('replay judges by the recorded origins where they still hold, and says where they do not', async () => {
  const box = fromFile(LABELS);
  const chat = chatOn(box, [BOB]);
  await chat.gives('search_contacts', { email: 'cy@example.com' });
  for (const to of [BOB, 'cy@example.com', EVE]) await chat.call('send_email', { to });
  await chat.call('add_contact', { card: BOB });
  async function replay(labels) {
    const { judged, changes, unjudged } = await replayPolicy(box, fileOf(labels));
    return [judged, changes.map(({ to, examples }) => `${to} ${examples[0].args.to}`), unjudged[0]?.calls ?? 0];
  }
  expect(await replay(LABELS)).toEqual([5, [], 0]);
  expect(await replay({})).toEqual([5, [`allow ${EVE}`], 0]);
  expect(await replay({ ...LABELS, send_email: { ...LABELS.send_email, userOnly: true } })).toEqual([
    5,
    ['ask cy@example.com'],
    0,
  ]);
  expect(await replay({ ...LABELS, add_contact: { targets: { card: 'person' } } })).toEqual([2, [], 3]);
});

test('lint finds destinations with no label, and fields that outsiders set', () => {
  function findings(provenance) {
    const toolbox = open({ provenance });
    return lintTools(toolbox.tools(), { toolbox })
      .filter(({ rule }) => /^(unlabelled|untrusted)/.test(rule))
      .map(({ rule, tool, reason }) => `${rule} ${tool} ${/^(?:The label trusts )?(\S+)/.exec(reason)[1]}`);
  }
  expect(findings(LABELS)).toEqual([]);
  const vouches = { 'from.address': 'person', cc: 'person', id: 'mail', 'messages.id': 'mail' };
  expect([...new Set(findings({ send_email: { targets: { to: 'person' } }, read_email: { vouches } }))]).toEqual([
    'untrusted-vouch read_email from.address',
    'untrusted-vouch read_email cc',
    'unlabelled-target fetch_page url',
    'unlabelled-target send_email cc',
  ]);
});

test('the manifest lists the labels', () => {
  const manifest = manifestOf(open({ rules: [ALLOW] }));
  expect(manifest.tools.find(({ name }) => name === 'delete_file')).toMatchObject({
    approval: { needed: 'sometimes' },
    provenance: LABELS.delete_file,
  });
  expect(manifestMarkdown(manifest)).toContain(
    '- Provenance: These fields of its result are a trusted source: email (person).',
  );
});

test('the CLI drafts labels that load, points at a wrong path, and shows the origins of a waiting call', async () => {
  const folder = project({
    'policy.yaml': 'version: 1\n',
    'toolcrib.config.js': `import { createToolbox, defineTool } from 'toolcrib';
import { loadPolicy } from 'toolcrib/policy';
const object = (properties) => ({ type: 'object', properties });
const [text, list] = [{ type: 'string' }, (items) => ({ type: 'array', items })];
const tool = (name, effect, input, outputSchema) =>
  defineTool({ name, description: 'A tool.', effect, inputSchema: object(input), outputSchema, run: () => ({}) });
export default createToolbox({
  tools: [
    tool('list_files', 'read', { email: text }, object({ files: list(object({ id: text, author: object({ email: text }) })) })),
    tool('fetch_page', 'read', { url: text }),
    tool('share_file', 'write', { fileId: text, recipients: list(text), note: text }),
  ],
  policy: loadPolicy('policy.yaml'),
});`,
  });
  const { stdout: draft } = await toolcrib(folder, ['lint', '--labels']);
  expect(draft.split('\n').slice(1, -1)).toEqual([
    'provenance:',
    '  list_files: { vouches: { files.id: file } }',
    '  fetch_page: { targets: { url: url } }',
    '  share_file: { targets: { fileId: file, recipients: person } }',
  ]);
  writeFileSync(join(folder, 'policy.yaml'), `version: 1\n${draft}`);
  await toolcrib(folder, ['call', 'fetch_page', JSON.stringify({ url: 'https://a.example/\u202e' })]);
  const { stdout } = await toolcrib(folder, ['approvals']);
  expect(stdout).toMatch(/origin +url "https:\/\/a\.example\/.+": seen nowhere\./);
  expect(stdout).not.toContain('\u202e');
  writeFileSync(join(folder, 'policy.yaml'), `version: 1\n${draft.replace('{ url:', '{ uri:')}`);
  expect((await toolcrib(folder, ['lint'])).stderr).toMatch(
    /policy\.yaml:5:\d+: The label of "fetch_page" names "uri"/,
  );
});

test("the example runs the user's request, and holds the e-mail's", async () => {
  const { stdout, code } = await execute(join(ROOT, 'node_modules/.bin/jiti'), ['examples/mail-assistant/main.ts']);
  expect(code).toBe(0);
  expect(stdout).toContain('forward_email -> ok: Forwarded to priya@nair-books.example.');
  expect(stdout).toContain('to "records@harbor-archive.example": first seen in the text of read_email at step 1.');
});
