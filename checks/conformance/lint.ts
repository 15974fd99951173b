// Lints real tools: how often each rule speaks, how long it takes, and how good the token estimate is beside OpenAI's o200k tokenizer.
//
// Whether the findings are right is not checked here. For the figures in docs/measurements.md, up to 30 findings of each rule that
// rests on a guess were read, and model-labelled as true of the tool or not. That was done for these tools, on which the rules were
// tuned, and for the tools of BFCL and MetaTool, linted in the sets that they come in. Only `thin-description` and
// `name-not-verb-noun` were adjusted after reading the latter. `similar-names`, `orders-to-model` and `hidden-characters` found
// nothing in either.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { countTokens } from 'gpt-tokenizer/encoding/o200k_base';
import { compileTools, parseTools } from 'toolcrib';
import { estimateToolTokens, LINT_RULES, lintTools } from 'toolcrib/review';

const APIS = ['anthropic', 'openai-responses', 'openai-chat', 'gemini', 'bedrock', 'ollama'] as const;
const ROUNDS = 5;
const MAX_MEDIAN_TOKEN_ERROR = 0.1;

export async function checkLint(corpusDir: string): Promise<boolean> {
  const folder = join(corpusDir, 'tools');
  const servers = readdirSync(folder).map((file) => parseTools(JSON.parse(readFileSync(join(folder, file), 'utf8'))));
  // Tools that share a name would be set aside, and spare both sides their work.
  const tools = servers.flatMap((server, i) => server.map((tool) => ({ ...tool, name: `s${i}_${tool.name}` })));

  const findings = servers.flatMap((server) => lintTools(server));
  console.log(`lint, ${tools.length} tools, each server by itself:`);
  for (const [rule, severity] of Object.entries(LINT_RULES)) {
    console.log(`  ${String(findings.filter((found) => found.rule === rule).length).padStart(5)}  ${severity} ${rule}`);
  }

  const compileAll = (set) => APIS.map((api) => compileTools(set, api, { dialect: { maxTools: undefined } }).notes);
  const rounds = Array.from({ length: ROUNDS }, () => [lintTools, compileAll].map((job) => timed(job, tools)));
  const [linting, compiling] = [0, 1].map((job) =>
    quantile(
      rounds.map((round) => round[job]),
      0.5,
    ),
  );
  console.log(
    `  as one set: ${linting.toFixed(0)} ms; compiling it, with notes, for every API: ${compiling.toFixed(0)} ms`,
  );

  const errors = tools.map((tool) => {
    const { name, description, inputSchema } = tool;
    return Math.abs(estimateToolTokens(tool) / countTokens(JSON.stringify({ name, description, inputSchema })) - 1);
  });
  const [median, high] = [0.5, 0.95].map((share) => quantile(errors, share));
  console.log(`  token estimate against o200k: off by ${percent(median)} at the median, ${percent(high)} at the 95th`);
  return median <= MAX_MEDIAN_TOKEN_ERROR;
}

/** On a fresh copy, so that no schema has been read before. */
function timed<T>(job: (input: T) => unknown, input: T): number {
  const copy = structuredClone(input);
  const start = performance.now();
  job(copy);
  return performance.now() - start;
}

const quantile = (values: number[], share: number) =>
  values.toSorted((a, b) => a - b)[Math.floor(values.length * share)];
const percent = (share: number) => `${(100 * share).toFixed(1)}%`;
