// One contender's process. It does the jobs that it is sent, and an error in one ends it.
import assert from 'node:assert/strict';
import { setMaxListeners } from 'node:events';
import { tryCase } from './cases.js';
import { fakeModel, script } from './fake-model.js';
import { generateTools, resultOf } from './workload.js';

const { file, api, build } = JSON.parse(process.argv[2]);
const load = () => import(`./contenders/${file}.js`);

globalThis.fetch = (url) => {
  console.error(`${file} tried to reach ${url}.`);
  process.exit(1);
};

// Wide turns put many listeners on one signal, and printing a warning of that would be timed.
setMaxListeners(0);

const clocks = {
  wall: () => performance.now(),
  cpu() {
    const { user, system } = process.cpuUsage();
    return (user + system) / 1000;
  },
};

/** In milliseconds. */
async function timed(clock, work) {
  const start = clocks[clock]();
  await work();
  return clocks[clock]() - start;
}

let handled = [];
const model = fakeModel();
const withHandlers = (tools) => tools.map((tool) => ({ ...tool, run: (args) => resultOf(handled.push(args)) }));

/** A conversation of `steps` turns with `width` calls each. Gives a function that times it once, and checks it. */
function conversation({ run, definitions, encode }, steps, width) {
  const called = Array.from({ length: steps * width }, (_, i) => definitions[(i * 7) % definitions.length]);
  const calls = called.map(({ name, args }, i) => ({
    id: `call_${i}`,
    name,
    text: JSON.stringify(encode(name, args)),
  }));
  const turns = Array.from({ length: steps }, (_, step) => calls.slice(step * width, (step + 1) * width));
  const bodies = script(api, [...turns, 'Done.']);
  let checkedInFull = false;

  return async (clock) => {
    handled = [];
    model.play(bodies);
    const took = await timed(clock, async () => assert.equal(await run('Go.'), 'Done.'));
    assert.deepEqual([handled.length, model.requests], [calls.length, steps + 1]);
    if (!checkedInFull) checkWork(definitions.length, called);
    checkedInFull = true;
    return took;
  };
}

/** Every handler got its arguments, and the last request held every tool and every result. */
function checkWork(toolCount, called) {
  assert.deepEqual(
    handled,
    called.map(({ args }) => args),
  );
  const request = model.lastRequest.toString();
  assert.equal(JSON.parse(request).tools.length, toolCount);
  assert.equal(request.split('kettle').length - 1, called.length);
}

/** Defines the tools once, as a server would. */
async function agentOf({ tools, steps, effect }) {
  const { prepare, encoderFor } = await load();
  const definitions = withHandlers(generateTools(tools));
  const run = prepare({ api, definitions, fetch: model.fetch, maxSteps: Math.max(steps, 10) + 1, effect });
  return { run, definitions, encode: encoderFor?.(generateTools(tools), api) ?? ((_, args) => args) };
}

let sample;

const jobs = {
  import: ({ clock }) => timed(clock, load),

  /** With `deferred`, toolcrib sends its two tools that search and call the rest. The peers still send them all. */
  async firstRequest({ clock, tools, deferred }) {
    const definitions = withHandlers(generateTools(tools));
    model.play(script(api, ['Done.']));
    const took = await timed(clock, async () => {
      const { prepare } = await load();
      assert.equal(await prepare({ api, definitions, fetch: model.fetch, maxSteps: 1, deferred })('Go.'), 'Done.');
    });
    checkWork(deferred && build ? 2 : tools, []);
    return took;
  },

  /** The mean of the runs from `first` to `last`, counted from 1. */
  async earlyRuns({ clock, steps, first, last, ...work }) {
    const timeOne = conversation(await agentOf({ steps, ...work }), steps, 1);
    const times = [];
    while (times.length < last) times.push(await timeOne(clock));
    return times.slice(first - 1).reduce((sum, time) => sum + time) / (last - first + 1);
  },

  /** Warms up on short conversations. */
  async setUp({ clock, steps, extraCalls, ...work }) {
    const agent = await agentOf({ steps, ...work });
    const narrow = conversation(agent, steps, 1);
    const wide = extraCalls && conversation(agent, steps, 1 + extraCalls);
    sample = wide ? async () => ((await wide(clock)) - (await narrow(clock))) / extraCalls : () => narrow(clock);

    const warmUp = steps > 10 ? conversation(agent, 10, 1) : sample;
    const until = clocks.cpu() + 1500;
    for (let runs = 0; runs < 5 || clocks.cpu() < until; runs++) await warmUp(clock);
  },

  /** Runs back to back for a tenth of a second or once, so that waking up is not what is measured. */
  async samples() {
    const samples = [];
    const until = performance.now() + 100;
    do samples.push(await sample());
    while (performance.now() < until);
    return samples;
  },

  /** The bytes in use after each count of calls. */
  async heap({ counts }) {
    const { toolboxOf } = await load();
    const tools = generateTools(20);
    let runs = 0;
    const toolbox = toolboxOf(tools.map((tool) => ({ ...tool, run: () => resultOf(++runs) })));
    const calls = tools.map(({ name, args }) => ({ name, arguments: JSON.stringify(args) }));
    const sizes = [];
    let made = 0;
    for (const count of counts) {
      for (; made < count; made++) await toolbox.call(calls[made % calls.length], { caller: { id: `user-${made}` } });
      assert.equal(runs, count);
      globalThis.gc();
      sizes.push(process.memoryUsage().heapUsed);
    }
    await toolbox.close();
    return sizes;
  },

  behaviour: async ({ name }) => tryCase(name, await load(), api),
};

process.on('message', async ({ job, options }) => process.send({ answer: await jobs[job](options) }));
process.on('disconnect', () => process.exit());
