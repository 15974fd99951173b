import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { askNewWorker, startWorker } from './contenders.js';

/** A contender sits out the later rounds of a row once it has used this much time. */
const BUDGET_MS = 9000;

/** Gives each contender's samples. They take turns, and each round starts with the next of them. */
async function interleaved(contenders, rounds, take) {
  const entries = contenders.map((contender) => ({ ...contender, samples: [], spent: 0 }));
  for (let round = 0; round < rounds; round++) {
    for (let turn = 0; turn < entries.length; turn++) {
      const index = (round + turn) % entries.length;
      const entry = entries[index];
      if (entry.spent > BUDGET_MS) continue;
      const start = performance.now();
      entry.samples.push(...(await take(index)));
      entry.spent += performance.now() - start;
    }
  }
  return entries;
}

const inNewProcesses = (job, options) => (contenders, clock) =>
  interleaved(contenders, 5, async (index) => [await askNewWorker(contenders[index], job, { clock, ...options })]);

const whenWarm = (rounds, options) => async (contenders, clock) => {
  const workers = contenders.map(startWorker);
  try {
    for (const worker of workers) await worker.ask('setUp', { ...options, clock });
    return await interleaved(contenders, rounds, (index) => workers[index].ask('samples'));
  } finally {
    for (const worker of workers) worker.stop();
  }
};

const bundles = (ours, theirs) => async (contenders) => {
  const builds = new Map(contenders.filter(({ build }) => build).map(({ build, dist }) => [build, dist]));
  const entries = [];
  for (const [build, dist] of builds) entries.push({ name: build, build, samples: [await bundleSize(ours, dist)] });
  return [
    ...entries,
    { name: 'AI SDK', samples: [await bundleSize(theirs, fileURLToPath(new URL('.', import.meta.url)))] },
  ];
};

async function bundleSize(contents, resolveDir) {
  const { outputFiles } = await build({
    stdin: { contents, resolveDir },
    bundle: true,
    minify: true,
    format: 'esm',
    write: false,
    logLevel: 'error',
  });
  return outputFiles[0].contents.length;
}

/** toolcrib refuses to send more than the 128 tools that Chat Completions takes. */
const takesManyTools = ({ build, api }) => !build || api !== 'openai-chat';
const named = (name) => (peer) => peer.name === name;
const oneCall = { tools: 20, steps: 1, extraCalls: 100 };

/** Each of a row's `against` picks some peers, and toolcrib is compared with the best of them. By default, that is all. */
export const ROWS = {
  import: { title: 'Import', unit: 'ms', measure: inNewProcesses('import') },
  start: {
    title: 'New process: import, define 1,000 tools, first request',
    unit: 'ms',
    measure: inNewProcesses('firstRequest', { tools: 1000 }),
    only: takesManyTools,
  },
  deferred: {
    title: 'New process: import, define 1,000 tools, first request, with the tools deferred in toolcrib',
    unit: 'ms',
    measure: inNewProcesses('firstRequest', { tools: 1000, deferred: true }),
  },
  young: {
    title: '10 steps with 20 tools in a young process: CPU time of runs 31 to 90',
    unit: 'ms',
    // The engine compiles on other threads at this age, and only CPU time counts that.
    measure: inNewProcesses('earlyRuns', { tools: 20, steps: 10, first: 31, last: 90, clock: 'cpu' }),
    against: [named('runTools'), named('toolRunner')],
  },
  steps: {
    title: '10 steps with 20 tools',
    unit: 'ms',
    measure: whenWarm(7, { tools: 20, steps: 10 }),
  },
  tools: {
    title: '10 steps with 500 tools',
    unit: 'ms',
    measure: whenWarm(7, { tools: 500, steps: 10 }),
    only: takesManyTools,
  },
  long: {
    title: '1,000 steps with 20 tools',
    unit: 'ms',
    measure: whenWarm(5, { tools: 20, steps: 1000 }),
  },
  call: {
    title: 'One call: what each of 100 more adds to a turn',
    unit: 'µs',
    measure: whenWarm(7, oneCall),
    against: [named('AI SDK'), ({ validates }) => validates],
  },
  write: {
    title: 'One call, as a write that a rule allows: with its key, and two records',
    unit: 'µs',
    measure: whenWarm(7, { ...oneCall, effect: 'write' }),
    against: [named('AI SDK')],
  },
  bundle: {
    title: 'Bundle, minified: every export, with one provider for the AI SDK',
    unit: 'kB',
    measure: bundles(
      "export * from './index.js'; export * from './models.js';",
      "export * from 'ai'; export * from '@ai-sdk/anthropic';",
    ),
  },
  shaken: {
    title: 'Bundle, minified: only what a loop on Anthropic imports',
    unit: 'kB',
    measure: bundles(
      "export { createToolbox, defineTool, runLoop } from './index.js'; export { anthropic } from './models.js';",
      "export { generateText, isStepCount, jsonSchema, tool } from 'ai'; export { anthropic } from '@ai-sdk/anthropic';",
    ),
  },
};
