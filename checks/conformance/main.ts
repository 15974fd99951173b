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
