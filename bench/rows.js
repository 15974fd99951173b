import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { askNewWorker, CONTENDERS, startWorker } from './contenders.js';

/** A contender sits out the later rounds of a row once it has used this much time. */
const BUDGET_MS = 9000;

/** Gives each contender's samples. They take turns, and each round starts with the next of them. */
async function interleaved(rounds, take) {
  const entries = CONTENDERS.map((contender) => ({ ...contender, samples: [], spent: 0 }));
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

const inNewProcesses = (job, options) => (clock) =>
  interleaved(7, async (index) => [await askNewWorker(CONTENDERS[index], job, { ...options, clock })]);

const whenWarm = (rounds, options) => async (clock) => {
  const workers = CONTENDERS.map(startWorker);
  try {
    for (const worker of workers) await worker.ask('setUp', { ...options, clock });
    return await interleaved(rounds, (index) => workers[index].ask('samples'));
  } finally {
    for (const worker of workers) worker.stop();
  }
};

const bundles = (ours, theirs) => async () => [
  { name: 'toolcrib', ours: true, samples: [await bundleSize(ours)] },
  { name: 'AI SDK', samples: [await bundleSize(theirs)] },
];

async function bundleSize(contents) {
  const stdin = { contents, resolveDir: fileURLToPath(new URL('.', import.meta.url)) };
  const { outputFiles } = await build({
    stdin,
    bundle: true,
    minify: true,
    format: 'esm',
    write: false,
    logLevel: 'error',
  });
  return outputFiles[0].contents.length;
}

const fastestPeer = (times) => ({ times, against: () => true });
const theAiSdk = (times) => ({ times, against: ({ name }) => name === 'AI SDK' });
const oneCall = { tools: 20, steps: 1, extraCalls: 100 };

/** A row's `targets` each name the peers that count, and how many times better than the best of them we must be. */
export const ROWS = {
  import: { title: 'Import', unit: 'ms', measure: inNewProcesses('import'), targets: [fastestPeer(4)] },
  start: {
    title: 'New process: import, define 1,000 tools, first request',
    unit: 'ms',
    measure: inNewProcesses('firstRequest', { tools: 1000 }),
    targets: [fastestPeer(2)],
  },
  steps: {
    title: '10 steps with 20 tools',
    unit: 'ms',
    measure: whenWarm(7, { tools: 20, steps: 10 }),
    targets: [fastestPeer(2)],
  },
  tools: {
    title: '10 steps with 500 tools',
    unit: 'ms',
    measure: whenWarm(7, { tools: 500, steps: 10 }),
    targets: [fastestPeer(4)],
  },
  long: {
    title: '1,000 steps with 20 tools',
    unit: 'ms',
    measure: whenWarm(5, { tools: 20, steps: 1000 }),
    targets: [fastestPeer(3)],
  },
  call: {
    title: 'One call: what each of 100 more adds to a turn',
    unit: 'µs',
    measure: whenWarm(7, oneCall),
    targets: [theAiSdk(3), { times: 20, against: ({ validates }) => validates }],
  },
  write: {
    title: 'One call, as a write that a rule allows: with its key, and two records',
    unit: 'µs',
    measure: whenWarm(7, { ...oneCall, effect: 'write' }),
    targets: [theAiSdk()],
  },
  bundle: {
    title: 'Bundle, minified: every export, with one provider for the AI SDK',
    unit: 'kB',
    measure: bundles(
      "export * from '../dist/index.js'; export * from '../dist/models.js';",
      "export * from 'ai'; export * from '@ai-sdk/anthropic';",
    ),
    targets: [theAiSdk(3)],
  },
  shaken: {
    title: 'Bundle, minified: only what a loop on Anthropic imports',
    unit: 'kB',
    measure: bundles(
      "export { createToolbox, defineTool, runLoop } from '../dist/index.js'; export { anthropic } from '../dist/models.js';",
      "export { generateText, isStepCount, jsonSchema, tool } from 'ai'; export { anthropic } from '@ai-sdk/anthropic';",
    ),
    targets: [theAiSdk(3)],
  },
};
