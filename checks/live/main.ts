// Runs toolcrib against a real model server. `--help` lists the options.
//   npm run test:live -- http://127.0.0.1:8080 MODEL --llama-cpp --tasks --corrections
//   npm run test:live -- http://127.0.0.1:11434 MODEL --corpus CORPUS
//
// The run fails if the server refuses a request that toolcrib wrote, or if a conversation throws. A model's wrong answer is counted,
// and is no failure. If the server needs a key, set TOOLCRIB_API_KEY.
//
// Any model that calls tools will do. The published figures are for HuggingFaceTB/SmolLM2-1.7B-Instruct in Q4_K_M, which runs on
// one CPU core. Put its GGUF file in smollm2/ as smollm2.gguf, beside the chat templates, and run one of these there:
//   llama-server -m smollm2.gguf --alias smollm2 -c 8192 --jinja --chat-template-file tools.jinja
//   ollama create smollm2 -f Modelfile    # with `ollama serve` running
// A file that Ollama converted names the wrong pre-tokenizer, so give llama.cpp `--override-kv tokenizer.ggml.pre=str:smollm`.
import { readFileSync } from 'node:fs';
import { Command, Option } from 'commander';
import { dialects } from 'toolcrib';
import { runCalls } from './calls.ts';
import { runCorrections } from './corrections.ts';
import { runExamples } from './examples.ts';
import { runTasks } from './run-tasks.ts';
import { sampleTools } from './sample.ts';
import { apisAt, LIVE_APIS, type Server } from './server.ts';
import { TASKS } from './tasks.ts';

const command = new Command('npm run test:live --')
  .argument('<url>', 'the server, such as http://127.0.0.1:8080')
  .argument('<model>', "the model's name on that server")
  .addOption(new Option('--api <api...>', 'the APIs to try (default: by the kind of server)').choices(LIVE_APIS))
  .option('--llama-cpp', "compile with dialects.llamaCpp instead of each API's own rules")
  .option('--tasks [file]', 'also count the right calls for our own tasks, or for those in a JSON Lines file')
  .option('--corrections', 'also count the calls that are right after one of our error texts')
  .option('--corpus <folder>', 'also ask for calls of tools from the tools/list files in FOLDER/tools')
  .option('--count <number>', 'how many of those tools', '100')
  .option('--no-baseline', 'skip the requests with schemas as written')
  .option('--no-examples', 'skip the examples')
  .option('--verbose', 'print each call')
  .showHelpAfterError()
  .parse();
const options = command.opts();
const [address, model] = command.args as [string, string];
if (!/^[1-9]\d*$/.test(options.count)) command.error('error: --count must be a whole number above 0.');

const url = address.replace(/(\/v1)?\/*$/, '');
const apis = await apisAt(url).catch(() => command.error(`error: no server answers at ${url}.`));
const server: Server = { url, model, apis: options.api ?? apis, dialect: options.llamaCpp && dialects.llamaCpp };

const { baseline, verbose } = options;
let failures = 0;
if (options.examples) failures += await runExamples(server);
if (options.tasks) {
  const lines = options.tasks === true ? undefined : readFileSync(options.tasks, 'utf8').trim().split('\n');
  await runTasks(server, lines?.map((line) => JSON.parse(line)) ?? TASKS, { baseline, verbose });
}
if (options.corrections) await runCorrections(server, { verbose });
if (options.corpus) {
  failures += await runCalls(server, sampleTools(options.corpus, Number(options.count)), {
    baseline,
    verbose,
  });
}
console.log(failures ? `${failures} failed.` : 'The server took every request that toolcrib wrote.');
process.exitCode = failures ? 1 : 0;
