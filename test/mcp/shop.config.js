// The toolbox that the tests of `serve` offer, in their own process or through the CLI.
import { spawnSync } from 'node:child_process';
import { writeSync } from 'node:fs';
import { createToolbox, defineTool, ToolError, toolContent } from 'toolcrib';

export const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

const object = (properties, required = []) => ({ type: 'object', properties, required });
const amount = object({ amount: { type: 'number' }, password: { type: 'string' } }, ['amount']);
const tool = (name, effect, inputSchema, run, more) =>
  defineTool({ name, description: `The tool ${name}.`, effect, inputSchema, run, ...more });

export function shop(options = {}) {
  const events = [];
  const listeners = new Set();
  const extra = [];
  const source = {
    [Symbol.iterator]: () => extra.values(),
    setAside: [],
    mayOffer: () => false,
    subscribe: (listener) => listeners.add(listener) && (() => listeners.delete(listener)),
    close: async () => {},
  };
  const pay = (args, { progress }) => {
    progress({ progress: 0, total: 1 });
    events.push(`paid ${args.amount}`);
    return `Paid ${args.amount}.`;
  };
  const total = { outputSchema: object({ total: { type: 'number' } }, ['total']) };

  const tools = [
    tool('events', 'read', {}, () => events),
    tool('whoami', 'read', {}, (_, { caller, context }) => [caller.id, context ?? null]),
    tool(
      'add',
      'read',
      object({ a: { type: 'number' }, b: { type: 'number' } }, ['a']),
      ({ a, b = 0 }) => ({ total: a + b }),
      total,
    ),
    tool('digits', 'read', {}, () => [1, 2], { outputSchema: { type: 'array', items: { type: 'integer' } } }),
    tool('summary', 'read', {}, () => ({ total: 7 }), { ...total, present: () => 'Some.' }),
    tool('photo', 'read', {}, () => toolContent([{ type: 'image', data: PIXEL, mimeType: 'image/png' }])),
    tool('refuse', 'read', {}, () => Promise.reject(new ToolError('No such order.'))),
    tool('crash', 'read', {}, () => Promise.reject(new Error('postgres://admin:hunter2@db'))),
    tool('noisy', 'read', {}, () => {
      console.log('from console.log');
      process.stdout.write('from stdout.write\n');
      return 'Quiet.';
    }),
    tool('spill', 'read', {}, () => {
      writeSync(1, 'half a line');
      spawnSync(process.execPath, ['-e', 'console.log(", read %d", fs.readFileSync(0).length)'], { stdio: 'inherit' });
      return 'Spilt.';
    }),
    tool('count', 'read', {}, (_, { progress }) => {
      for (const step of [1, 2, 2, 3]) progress({ progress: step, total: 3 });
      return 'Counted.';
    }),
    tool('wait', 'read', {}, async (_, { signal, progress }) => {
      progress({ progress: 1 });
      await new Promise((resolve) => signal.addEventListener('abort', resolve));
      events.push('aborted');
    }),
    tool('grow', 'read', {}, () => {
      extra.push(tool('grown', 'read', {}, () => 'New.'));
      for (const listener of listeners) listener();
    }),
    tool('pay', 'write', amount, pay),
    tool('refund', 'write', amount, pay),
    tool('tip', 'write', amount, pay),
  ];
  const rules = [
    { name: 'supervised', tools: 'refund', action: 'ask', approver: ({ by }) => by.operator },
    {
      name: 'own-tips',
      tools: 'tip',
      action: 'ask',
      reason: 'It costs money.',
      approver: 'caller',
    },
    { name: 'no-trainees', tools: 'pay', action: 'deny', callers: ({ id }) => id === 'trainee' },
  ];
  return createToolbox({ tools: [...tools, source], rules, ...options });
}
