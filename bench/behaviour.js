// Prints the table of docs/comparison.md.
import { CASES } from './cases.js';
import { CONTENDERS, startWorker } from './contenders.js';

const printLine = (cells) => console.log(`| ${cells.join(' | ')} |`);
const workers = CONTENDERS.map(startWorker);

printLine(['Case', ...CONTENDERS.map(({ name }) => name)]);
printLine(Array(CONTENDERS.length + 1).fill('---'));
try {
  for (const name of Object.keys(CASES)) {
    printLine([name, ...(await Promise.all(workers.map((worker) => worker.ask('behaviour', { name }))))]);
  }
} finally {
  for (const worker of workers) worker.stop();
}
