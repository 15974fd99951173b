// Checks toolcrib on published data: npm run conformance -- CORPUS [CHECK ...] [--verbose]
//
// CORPUS is a folder that is not part of this repository. It holds:
//   tools/                    JSON files, each the `tools/list` result of one MCP server
//   schemas.jsonl             a sample of JSONSchemaBench, with its instances
//   json-schema-test-suite/   a copy of the official suite
//   recordings/               responses of model APIs, from the test fixtures of vercel/ai and pydantic-ai
//   airline/                  tau-bench's airline tools and recorded conversations
//   retrieval/                `catalog.json` (a `tools/list` result) and `queries.jsonl` (lines of {"query", "expected": [names]}),
//                             from BFCL's `multiple` and `live_multiple` with their tools pooled. `retrieval/metatool/` has
//                             the same two files for a sample of MetaTool's ToolE.
import { join } from 'node:path';
import { parseArgs } from 'node:util';

const CHECKS = {
  validator: async (corpus) => (await import('./validator-suite.ts')).checkValidator(corpus),
  schemas: async (corpus, verbose) => (await import('./schemas.ts')).checkSchemas(corpus, verbose),
  diff: async (corpus) => (await import('./diff.ts')).checkDiff(corpus),
  lint: async (corpus) => (await import('./lint.ts')).checkLint(corpus),
  deferral: async (corpus) => (await import('./deferral.ts')).checkDeferral(corpus),
  policy: async (corpus, verbose) => (await import('./airline.ts')).checkAirline(join(corpus, 'airline'), verbose),
  provenance: async (corpus, verbose) =>
    (await import('./provenance.ts')).checkProvenance(join(corpus, 'airline'), verbose),
  recordings: async (corpus) => (await import('./recordings.ts')).checkRecordings(join(corpus, 'recordings')),
};

const { values, positionals } = parseArgs({ options: { verbose: { type: 'boolean' } }, allowPositionals: true });
const [corpus, ...chosen] = positionals;
if (!corpus || chosen.some((name) => !(name in CHECKS))) {
  console.error(`Usage: npm run conformance -- CORPUS [${Object.keys(CHECKS).join('|')} ...] [--verbose]`);
  process.exit(2);
}

const failed = [];
for (const name of chosen.length ? chosen : Object.keys(CHECKS)) {
  if (!(await CHECKS[name](corpus, values.verbose))) failed.push(name);
}
console.log(failed.length ? `Below target: ${failed.join(', ')}` : 'Every target is met.');
process.exitCode = failed.length ? 1 : 0;
