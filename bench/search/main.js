// Recall and indexing time of toolbox.search. After a build, and `npm --prefix bench/search ci`:
//   npm --prefix bench/search start -- CORPUS [--no-model]
// checks/conformance/main.ts describes CORPUS. --no-model skips the embedding model and its download.
//
// Recall at 5 is the share of a query's expected tools that are among the first five results, averaged over the queries. The weights
// were chosen on every other query of each set, starting with the first. The rest are held out, though both halves ask for the same
// tools. Indexing is timed on the published tools, and on ten copies of them.
import { readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { compileTools, createToolbox, defineTool } from '../../dist/index.js';

const MODEL = 'Xenova/all-MiniLM-L6-v2';
const SETS = { BFCL: 'retrieval', MetaTool: 'retrieval/metatool' };

const { positionals, values } = parseArgs({ allowPositionals: true, options: { 'no-model': { type: 'boolean' } } });
if (positionals.length !== 1) {
  console.error('Usage: npm start -- CORPUS [--no-model]');
  process.exit(2);
}
const corpus = resolve(process.env.INIT_CWD ?? '.', positionals[0]);
const read = (...path) => readFileSync(join(corpus, ...path), 'utf8');
const readCatalog = (...path) => JSON.parse(read(...path)).tools;

const toTool = ({ name, description = '', inputSchema }) =>
  defineTool({ name, description, inputSchema, effect: 'read', run() {} });

async function loadModel() {
  const { pipeline } = await import('@huggingface/transformers');
  const extract = await pipeline('feature-extraction', MODEL);
  return async (texts) => (await extract(texts, { pooling: 'mean', normalize: true })).tolist();
}

/** For each query, the share of its expected tools that are among the first five. */
async function recalls(folder, embed) {
  const toolbox = createToolbox({ tools: readCatalog(folder, 'catalog.json').map(toTool), embed });
  const shares = [];
  for (const line of read(folder, 'queries.jsonl').trim().split('\n')) {
    const { query, expected } = JSON.parse(line);
    const found = (await toolbox.search(query, { limit: 5 })).map(({ name }) => name);
    shares.push(expected.filter((name) => found.includes(name)).length / expected.length);
  }
  return shares;
}

async function printRecall() {
  const percent = (shares) => `${((100 * shares.reduce((sum, share) => sum + share)) / shares.length).toFixed(1)}%`;
  const rankers = { words: undefined, ...(!values['no-model'] && { [`words and ${MODEL}`]: await loadModel() }) };
  const rows = [];
  for (const [ranking, embed] of Object.entries(rankers)) {
    for (const [set, folder] of Object.entries(SETS)) {
      const shares = await recalls(folder, embed);
      const half = (parity) => percent(shares.filter((_, i) => i % 2 === parity));
      rows.push({ set, ranking, 'tuning half': half(0), 'held-out half': half(1), all: percent(shares) });
    }
  }
  console.log('Recall at 5');
  console.table(rows);
}

async function printTimes() {
  const definitions = readdirSync(join(corpus, 'tools'))
    .flatMap((file) => readCatalog('tools', file))
    .filter((tool) => compileTools([tool], 'ollama').entries.length); // a few published schemas are broken
  const copies = (count) =>
    Array.from({ length: count }, (_, copy) =>
      definitions.map((tool, i) => toTool({ ...tool, name: `${tool.name}_${copy * definitions.length + i}` })),
    ).flat();
  const sizes = [copies(1), copies(10)].map((tools) => ({ tools, first: [], later: [] }));
  for (let round = 0; round < 7; round++) {
    for (const { tools, first, later } of sizes) {
      const toolbox = createToolbox({ tools });
      for (const times of [first, later]) {
        const start = performance.now();
        await toolbox.search('create an issue in a repository and assign it');
        times.push(performance.now() - start);
      }
    }
  }
  const median = (times) => Number(times.toSorted((a, b) => a - b)[times.length >> 1].toFixed(1));
  const rows = sizes.map(({ tools, first, later }) => ({
    tools: tools.length,
    'first search, with indexing': median(first),
    'later search': median(later),
  }));
  console.log('Milliseconds, median of 7');
  console.table(rows);
  console.log(`Ten times the tools: ${(median(sizes[1].first) / median(sizes[0].first)).toFixed(1)} times the time`);
}

await printTimes();
await printRecall();
