// Prints the table of docs/comparison.md: npm ci && npm --prefix bench ci && npm --prefix bench run behaviour
//
// Each library gets one tool with a plain JSON Schema, and the same replies from a fake model, not streamed. Settings are the
// defaults, with three exceptions: toolcrib has a rule that allows the write (but for the approval cases), OpenAI Agents has
// `strict: false`, and `toolRunner` has `thread: false`. The approval cases use each library's own pause: saved messages for the
// AI SDK, a saved `RunState` for OpenAI Agents, and `humanInTheLoopMiddleware` with a `MemorySaver` for LangChain. toolcrib uses
// its memory store.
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
