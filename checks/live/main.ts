// Runs toolcrib against a real model server. See docs/live.md.
import { Command, Option } from 'commander';
import { dialects } from 'toolcrib';
import { runCalls } from './calls.ts';
import { runExamples } from './examples.ts';
import { sampleTools } from './sample.ts';
import { apisAt, LIVE_APIS, type Server } from './server.ts';

const command = new Command('npm run test:live --')
  .argument('<url>', 'the server, such as http://127.0.0.1:8080')
  .argument('<model>', "the model's name on that server")
  .addOption(new Option('--api <api...>', 'the APIs to try (default: by the kind of server)').choices(LIVE_APIS))
  .option('--llama-cpp', "compile with dialects.llamaCpp instead of each API's own rules")
  .option('--corpus <folder>', 'also ask for calls of tools from the tools/list files in FOLDER/tools')
  .option('--count <number>', 'how many of those tools', '100')
  .option('--no-baseline', 'skip the requests with schemas as written')
  .option('--no-examples', 'skip the examples')
  .option('--verbose', 'print each call of a corpus tool')
  .showHelpAfterError()
  .parse();
const options = command.opts();
const [address, model] = command.args as [string, string];
if (!/^[1-9]\d*$/.test(options.count)) command.error('error: --count must be a whole number above 0.');

const url = address.replace(/(\/v1)?\/*$/, '');
const apis = await apisAt(url).catch(() => command.error(`error: no server answers at ${url}.`));
const server: Server = { url, model, apis: options.api ?? apis, dialect: options.llamaCpp && dialects.llamaCpp };

let failures = 0;
if (options.examples) failures += await runExamples(server);
if (options.corpus) {
  failures += await runCalls(server, sampleTools(options.corpus, Number(options.count)), {
    baseline: options.baseline,
    verbose: options.verbose,
  });
}
console.log(failures ? `${failures} failed.` : 'The server took every request that toolcrib wrote.');
process.exitCode = failures ? 1 : 0;
