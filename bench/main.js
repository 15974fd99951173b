// npm run bench -- [--cpu] [--runs 3] [--also FOLDER] [--only PATTERN] [ROW...]
// --also adds the toolcrib that is built in another folder, and --only keeps the contenders whose names match.
import { cpus } from 'node:os';
import { basename, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { askNewWorker, CONTENDERS, contendersOf } from './contenders.js';
import { ROWS } from './rows.js';

const SCALES = { ms: 1, µs: 1000, kB: 1 / 1000, MB: 1 / 1e6, x: 1 };
const HEAP_COUNTS = [100_000, 500_000, 1_000_000];

/** The least and the greatest, or one figure if they are the same. */
function range(values, unit) {
  const ends = [Math.min(...values), Math.max(...values)].map((value) =>
    (value * SCALES[unit]).toLocaleString('en', { maximumSignificantDigits: 3 }),
  );
  return `${[...new Set(ends)].join(' to ')}${unit === 'x' ? '' : ' '}${unit}`;
}

function median(samples) {
  const sorted = samples.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

/** Gives each contender with its median in each run. Every run starts new processes. */
async function measureRuns(measure, entrants) {
  const runs = [];
  while (runs.length < runCount) runs.push(await measure(entrants, clock));
  return runs[0].map((contender, i) => ({ ...contender, medians: runs.map((run) => median(run[i].samples)) }));
}

async function printRow({ title, unit, measure, only = () => true, against = [() => true] }) {
  console.log(`\n${title}`);
  const results = await measureRuns(measure, contenders.filter(only));
  const peers = results.filter(({ build }) => !build).toSorted((a, b) => median(a.medians) - median(b.medians));
  const rivals = against.flatMap((counts) => peers.find(counts) ?? []);
  for (const { name, build, medians } of results) {
    const ratios = (build ? rivals : []).map((peer) => {
      const byRun = medians.map((ours, run) => peer.medians[run] / ours);
      return `${peer.name} / this = ${range(byRun, 'x')}`.padEnd(38);
    });
    console.log(`  ${name.padEnd(22)}${range(medians, unit).padStart(20)}   ${ratios.join('')}`.trimEnd());
  }
}

async function printHeap() {
  console.log('\nHeap in use after toolbox.call, each time by a new caller');
  const sizes = await askNewWorker(CONTENDERS[0], 'heap', { counts: HEAP_COUNTS });
  for (const [i, count] of HEAP_COUNTS.entries()) {
    console.log(`  ${`${count.toLocaleString('en')} calls`.padEnd(22)}${range([sizes[i]], 'MB').padStart(20)}`);
  }
  const growth = (sizes.at(-1) - sizes[0]) / (HEAP_COUNTS.at(-1) - HEAP_COUNTS[0]);
  console.log(`  ${growth.toFixed(2)} bytes a call`);
}

function refuse(message) {
  console.error(message);
  process.exit(2);
}

const { values, positionals } = parseArgs({
  options: {
    cpu: { type: 'boolean' },
    runs: { type: 'string', default: '3' },
    also: { type: 'string', multiple: true, default: [] },
    only: { type: 'string', default: '' },
  },
  allowPositionals: true,
});
const names = [...Object.keys(ROWS), 'heap'];
const unknown = positionals.find((name) => !names.includes(name));
if (unknown) refuse(`There is no row named "${unknown}". The rows are: ${names.join(', ')}.`);

const runCount = Number(values.runs);
if (!(runCount >= 1)) refuse('--runs takes a number, 1 or more.');
// npm runs this file in its own folder, and says where it was called.
const folders = values.also.map((folder) => resolve(process.env.INIT_CWD ?? '.', folder));
const contenders = [...CONTENDERS, ...folders.flatMap((folder) => contendersOf(basename(folder), folder))].filter(
  ({ name }) => new RegExp(values.only, 'i').test(name),
);
if (contenders.length === 0) refuse(`No contender's name matches "${values.only}".`);

const clock = values.cpu ? 'cpu' : 'wall';
console.log(`Node ${process.version}, ${cpus().length} x ${cpus()[0]?.model}, with a fake model.`);
console.log(`Each figure is the range of the medians of ${runCount} runs, in ${clock} time.`);
for (const name of positionals.length > 0 ? positionals : names) {
  await (name === 'heap' ? printHeap() : printRow(ROWS[name]));
}
