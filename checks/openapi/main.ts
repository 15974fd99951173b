import { parseArgs } from 'node:util';

const CHECKS = {
  large: async (options) => (await import('./operations.ts')).checkLargeDocuments(options),
  sample: async (options) => (await import('./operations.ts')).checkSample(options),
  prism: async (options) => (await import('./prism.ts')).checkRequests(options),
  speed: async () => (await import('./speed.ts')).checkSpeed(),
};

const { values, positionals } = parseArgs({
  options: { verbose: { type: 'boolean' }, seed: { type: 'string', default: '1' } },
  allowPositionals: true,
});
if (positionals.some((name) => !(name in CHECKS))) {
  console.error(`Usage: npm run conformance:openapi -- [${Object.keys(CHECKS).join('|')} ...] [--seed N] [--verbose]`);
  process.exit(2);
}

const failed = [];
for (const name of positionals.length ? positionals : Object.keys(CHECKS)) {
  if (!(await CHECKS[name]({ verbose: values.verbose, seed: Number(values.seed) }))) failed.push(name);
}
console.log(failed.length ? `Below target: ${failed.join(', ')}` : 'Every target is met.');
// A request on which Prism threw is never answered, and would keep the process alive.
process.exit(failed.length ? 1 : 0);
