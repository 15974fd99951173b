// npm run bench -- [--cpu] [ROW...]
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { askNewWorker, CONTENDERS } from './contenders.js';
import { ROWS } from './rows.js';

const SCALES = { ms: 1, µs: 1000, kB: 1 / 1000, MB: 1 / 1e6 };
const HEAP_COUNTS = [100_000, 500_000, 1_000_000];
/** The heap is flat if it grows by less than this many bytes a call, once the audit's ring is full. */
const FLAT = 1;

const verdict = (met) => (met ? 'met' : 'MISSED');

function figure(value, unit) {
  return `${(value * SCALES[unit]).toLocaleString('en', { maximumSignificantDigits: 3 })} ${unit}`;
}

function summary({ samples, ...contender }) {
  const sorted = samples.toSorted((a, b) => a - b);
  const at = (share) => {
    const place = share * (sorted.length - 1);
    return (sorted[Math.floor(place)] + sorted[Math.ceil(place)]) / 2;
  };
  return { ...contender, count: sorted.length, low: at(0.25), median: at(0.5), high: at(0.75) };
}

async function printRow({ title, unit, measure, targets }, clock) {
  console.log(`\n${title}`);
  const results = (await measure(clock)).map(summary);
  for (const { name, median, low, high, count } of results) {
    const spread = count > 1 ? `   middle half of ${count}: ${figure(low, unit)} to ${figure(high, unit)}` : '';
    console.log(`  ${name.padEnd(20)}${figure(median, unit).padStart(11)}${spread}`);
  }
  const ranked = results.toSorted((a, b) => a.median - b.median);
  const ourWorst = ranked.findLast(({ ours }) => ours);
  for (const { times, against } of targets) {
    const peer = ranked.find((each) => !each.ours && against(each));
    const ratio = peer.median / ourWorst.median;
    const target = times ? `target ${times}x: ${verdict(ratio >= times)}` : 'no target';
    console.log(`  ${peer.name} / ${ourWorst.name} = ${ratio.toFixed(2)}x, ${target}`);
  }
}

async function printHeap() {
  console.log('\nHeap in use after toolbox.call, each time by a new caller');
  const sizes = await askNewWorker(CONTENDERS[0], 'heap', { counts: HEAP_COUNTS });
  for (const [i, count] of HEAP_COUNTS.entries()) {
    console.log(`  ${`${count.toLocaleString('en')} calls`.padEnd(20)}${figure(sizes[i], 'MB').padStart(11)}`);
  }
  const growth = (sizes.at(-1) - sizes[0]) / (HEAP_COUNTS.at(-1) - HEAP_COUNTS[0]);
  console.log(`  ${growth.toFixed(2)} bytes a call, target under ${FLAT}: ${verdict(growth < FLAT)}`);
}

const { values, positionals } = parseArgs({ options: { cpu: { type: 'boolean' } }, allowPositionals: true });
const names = [...Object.keys(ROWS), 'heap'];
const unknown = positionals.find((name) => !names.includes(name));
if (unknown) {
  console.error(`There is no row named "${unknown}". The rows are: ${names.join(', ')}.`);
  process.exit(2);
}

const clock = values.cpu ? 'cpu' : 'wall';
console.log(
  `Node ${process.version}, ${cpus().length} x ${cpus()[0]?.model}. Medians of ${clock} time, with a fake model.`,
);
for (const name of positionals.length > 0 ? positionals : names) {
  await (name === 'heap' ? printHeap() : printRow(ROWS[name], clock));
}
