import { join } from 'node:path';
import { defineTool, ModelError } from 'toolcrib';
import { compareEvals, evaluate, loadCases } from 'toolcrib/review';
import { scriptedModel } from 'toolcrib/testing';
import { expect, test, vi } from 'vitest';
import { project } from '../support/cli.ts';

const run = vi.fn();
const tool = (name, properties) =>
  defineTool({ name, description: name, effect: 'write', inputSchema: { type: 'object', properties }, run });
const tools = [tool('get_order', { id: { type: 'string' }, full: { type: 'boolean' } }), tool('get_weather', {})];
const order = (args) => ({ tool: 'get_order', args });
const calling = (...calls) => ({ calls: calls.map(({ tool, args }) => ({ name: tool, arguments: args })) });
const load = (files, name = Object.keys(files)[0]) => loadCases(join(project(files), name));

test.each([
  ['right', [order({ id: 'A' })], calling(order({ id: 'A', full: true }))],
  ['right', [], 'Hello.'],
  ['right', [], { stop: 'refused' }],
  ['right', [order({}), order({ id: 'A' })], calling(order({ id: 'A' }), order({ id: 'B' }))],
  [
    'right',
    [order({ id: { $oneOf: [{ $like: 'a-1' }, 'B'] }, full: { $absent: true } })],
    calling(order({ id: 'A 1' })),
  ],
  ['missed_call', [order({})], 'No.'],
  ['missed_call', [order({}), order({})], calling(order({}))],
  ['false_call', [], calling(order({}))],
  ['false_call', [order({})], calling(order({}), { tool: 'get_weather' })],
  ['wrong_tool', [order({})], calling({ tool: 'get_weather' })],
  ['wrong_tool', [order({})], calling({ tool: 'invented' })],
  ['wrong_arguments', [order({ id: 'A' })], calling(order({ id: 'a' }))],
  ['wrong_arguments', [order({ id: { $contains: 'b' } })], calling(order({ id: 'A' }))],
  ['wrong_arguments', [order({ id: 'A', $only: true })], calling(order({ id: 'A', full: true }))],
  ['wrong_arguments', [order({})], calling(order({ id: 7 }))],
  ['no_answer', [], { stop: 'cut_off' }],
])('%s: %j against %j', async (verdict, calls, turn) => {
  const report = await evaluate({ model: scriptedModel([turn]), tools, cases: [{ prompt: 'Hi', calls }] });
  expect(report.cases[0].trials[0].verdict).toBe(verdict);
  expect(run).not.toHaveBeenCalled();
});

const numbered = (amount) => Array.from({ length: amount }, (_, i) => ({ prompt: `${i}`, calls: [order({})] }));
const rightBelow = (limit) => scriptedModel(({ prompt }) => (Number(prompt) < limit ? calling(order({})) : 'No.'));

test('repeats add trials, and do not narrow the interval', async () => {
  const onProgress = vi.fn();
  const report = await evaluate({ model: rightBelow(8), tools, cases: numbered(10), repeats: 3, onProgress });
  expect(report).toMatchObject({
    accuracy: 0.8,
    interval: [expect.closeTo(0.4902, 4), expect.closeTo(0.9433, 4)],
    verdicts: { right: 24, missed_call: 6 },
    confusion: [
      { expected: 'get_order', called: 'get_order', count: 24 },
      { expected: 'get_order', called: null, count: 6 },
    ],
  });
  expect(onProgress).toHaveBeenLastCalledWith(30, 30);
});

test('two runs are compared case by case', async () => {
  const [good, poor] = await Promise.all(
    [8, 2].map((n) => evaluate({ model: rightBelow(n), tools, cases: numbered(10) })),
  );
  expect(compareEvals(good, poor)).toEqual({ better: 6, worse: 0, p: expect.closeTo(2 / 64) });
  expect(compareEvals(good, good)).toEqual({ better: 0, worse: 0, p: 1 });
});

test('a model that stops answering ends the run, and what was measured is kept', async () => {
  const failingFrom = (limit) =>
    scriptedModel(({ prompt }) => {
      if (Number(prompt) >= limit) throw new ModelError('No credit left.', { kind: 'fatal' });
      return calling(order({}));
    });
  const options = { tools, cases: numbered(50), concurrency: 1 };
  expect(await evaluate({ ...options, model: failingFrom(3) })).toMatchObject({
    verdicts: { right: 3, no_answer: 5 },
    stopped: expect.stringContaining('No credit left.'),
  });
  await expect(evaluate({ ...options, model: failingFrom(0) })).rejects.toThrow('No credit left.');
});

test('a forced call leaves out the cases that expect none', async () => {
  const model = rightBelow(1);
  const send = vi.spyOn(model, 'send');
  const report = await evaluate({
    model,
    tools,
    cases: [...numbered(1), { prompt: 'Hi', calls: [] }],
    forceCall: true,
  });
  expect([report.cases.length, send.mock.calls.map(([request]) => request.toolChoice)]).toEqual([1, ['required']]);
});

test('a call that the server could not read is not counted as no call', async () => {
  const model = scriptedModel(() => {
    throw new ModelError('Unreadable.', { kind: 'mistake' });
  });
  expect(await evaluate({ model, tools, cases: numbered(1) })).toMatchObject({
    verdicts: { wrong_arguments: 1 },
    confusion: [{ expected: 'get_order', called: '(unreadable)', count: 1 }],
  });
});

test('an abort keeps what was measured', async () => {
  const stop = new AbortController();
  const options = { tools, cases: numbered(9), concurrency: 1, signal: stop.signal };
  const report = await evaluate({ ...options, model: rightBelow(9), onProgress: (done) => done === 2 && stop.abort() });
  expect(report).toMatchObject({ accuracy: 1, verdicts: { right: 2 }, stopped: 'It was interrupted.' });
});

test.each([
  [{ tool: 'get_ordr' }, 'Did you mean "get_order"'],
  [order({ idd: 'A' }), 'get_order has no "idd". Did you mean "id"?'],
  [order({ id: 1042 }), 'get_order.id takes string, not 1042.'],
  [order({ id: { $regex: 'A' } }), 'The matchers are'],
])('a case that could never pass costs no request: %j', async (call, message) => {
  const model = scriptedModel([]);
  await expect(evaluate({ model, tools, cases: [{ prompt: 'Hi', calls: [call] }] })).rejects.toThrow(message);
  expect(model.requests).toEqual([]);
});

test.each([
  ['- prompt: Hi\n  tool: a\n  arg: {}', ':3:3: A case has the unknown field "arg". Did you mean "args"?'],
  ['- prompt: Hi', ':1:3: A case needs "tool"'],
  ['- prompt: 42\n  tool: null', ':1:3: "prompt" must be text. Put it in quotes.'],
  ['- prompt: Hi\n  tool: a\n  args: { id: { $oneOf: A } }', ':3:3: $oneOf takes a list.'],
  ['cases: []', ':1:1: Expected a list of one or more cases.'],
])('a faulty file is refused with its line: %j', (text, message) => {
  expect(() => load({ 'cases.yaml': text })).toThrow(message);
});

test('reads BFCL files, with the answers beside them', async () => {
  const parameters = { type: 'dict', properties: { town: { type: 'string' }, days: { type: 'float' } } };
  const line = (id) =>
    JSON.stringify({ id, question: [[{ role: 'user', content: id }]], function: [{ name: 'sky.get', parameters }] });
  const questions = ['simple_0', 'irrelevance_0'].map(line).join('\r\n');
  const answers = JSON.stringify({
    id: 'simple_0',
    ground_truth: [{ 'sky.get': { town: ['New York, NY'], days: ['', 1] } }],
  });
  const suite = load({ 'q.json': questions, 'possible_answer/q.json': answers });
  const verdictsFor = async (args) => {
    const { cases } = await evaluate({ ...suite, model: scriptedModel(() => calling({ tool: 'sky.get', args })) });
    return cases.map(({ trials }) => trials[0].verdict);
  };
  expect(await verdictsFor({ town: 'new york NY' })).toEqual(['right', 'false_call']);
  expect(await verdictsFor({ town: 'New York, NY', days: 2 })).toEqual(['wrong_arguments', 'false_call']);
  expect(() => load({ 'q.json': questions })).toThrow('has no answer for simple_0');
});
