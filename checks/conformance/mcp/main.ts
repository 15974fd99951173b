// Runs the official conformance suite's tool scenarios, and the Python SDK's client, against `toolcrib serve`, and
// the suite's client scenarios against `mcpTools`.
// Usage: jiti checks/conformance/mcp/main.ts NODE PYTHON, where NODE is version 22 or later and PYTHON has the `mcp` package.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';

const path = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));
const SUITE = path('../../../node_modules/@modelcontextprotocol/conformance/dist/index.js');
const SERVE = [path('../../../dist/cli.js'), 'serve', '--config', path('toolcrib.config.js')];
/** Besides every scenario whose name starts with `tools-`. The rest are about prompts, resources and the like. */
const GENERAL = ['server-initialize', 'ping', 'logging-set-level', 'json-schema-2020-12', 'dns-rebinding-protection'];

/** We decline every question, and have no login through an enterprise's identity provider. */
const NOT_FOR_OUR_CLIENT = ['elicitation-sep1034-client-defaults', 'auth/cross-app-access-complete-flow'];

const [node, python] = process.argv.slice(2);
if (!node || !python) throw new Error('Give the paths of a Node 22 or later, and of a Python with the mcp package.');

function run(command: string, args: string[]) {
  const { status, stdout, stderr, error } = spawnSync(command, args, { encoding: 'utf8', timeout: 120_000 });
  return { passed: status === 0, stdout, all: `${stdout}${stderr}${error ?? ''}` };
}

function runScenario(scenario: string, args: string[]) {
  const { passed, all } = run(node, ['--import', path('loopback.js'), SUITE, ...args, '--scenario', scenario]);
  console.log(passed ? `passed  ${args[0]}  ${scenario}` : `FAILED  ${args[0]}  ${scenario}\n${all}`);
  if (!passed) process.exitCode = 1;
}

const clientScenarios = run(node, [SUITE, 'list', '--client']).stdout.match(/(?<=- )[\w/-]+/g);
if (!clientScenarios) throw new Error('The suite lists no client scenarios.');
for (const scenario of clientScenarios.filter((each) => !NOT_FOR_OUR_CLIENT.includes(each))) {
  runScenario(scenario, ['client', '--command', `"${process.execPath}" "${path('client.js')}"`]);
}

const listing = run(node, [SUITE, 'list', '--server']);
const toolScenarios = listing.stdout.match(/(?<=- )tools-[\w-]+/g);
if (!toolScenarios) throw new Error(`The suite lists no tool scenarios.\n${listing.all}`);

const server = spawn(process.execPath, [...SERVE, '--http', '0', '--json'], { stdio: ['ignore', 'pipe', 'inherit'] });
try {
  const { url } = JSON.parse(String(await once(server.stdout, 'data')));
  for (const scenario of [...toolScenarios, ...GENERAL]) runScenario(scenario, ['server', '--url', url]);
  const { passed, stdout, all } = run(python, [path('client.py'), url, process.execPath, ...SERVE]);
  console.log(passed ? stdout.trimEnd() : `FAILED  Python client\n${all}`);
  if (!passed) process.exitCode = 1;
} finally {
  server.kill();
}
