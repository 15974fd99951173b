// What the examples share: the choice of a model, a trace, and a look at the audit.
import { parseArgs } from 'node:util';
import { dialects, LoopError, type LoopEvent, type LoopResult, type Toolbox } from 'toolcrib';
import { anthropic, bedrock, gemini, type ModelOptions, ollama, openaiChat, openaiResponses } from 'toolcrib/models';
import { scriptedModel } from 'toolcrib/testing';

const MODELS = {
  anthropic,
  'openai-responses': openaiResponses,
  'openai-chat': openaiChat,
  gemini,
  ollama,
  async bedrock({ model, baseURL }: ModelOptions) {
    const { BedrockRuntime } = await import('@aws-sdk/client-bedrock-runtime');
    return bedrock({ model, client: new BedrockRuntime({ endpoint: baseURL }) });
  },
};
const DIALECTS = { azure: dialects.azure, 'llama.cpp': dialects.llamaCpp };

/** A model's text could hold control codes for the terminal. */
const printable = (text: string) => text.replace(/(?!\n)[\p{Cc}\p{Bidi_C}]/gu, '\ufffd');
export const print = (text: string) => console.log(printable(text));

/** The model named by `--model API:ID`, `--base-url` and `--dialect`, or else one that plays the script. */
export async function chooseModel(prompt: string, script: Parameters<typeof scriptedModel>[0]) {
  const named = await modelFromFlags().catch((error: Error) => {
    console.error(`error: ${error.message}`);
    process.exit(2);
  });
  if (!named) {
    print(
      'The model is scripted; the compiler, the gate and the audit are real. For a real model, add --model API:ID.',
    );
  }
  print(`\n> ${prompt}\n`);
  return named ?? scriptedModel(script);
}

async function modelFromFlags() {
  const text = { type: 'string' } as const;
  const flags = parseArgs({ options: { model: text, 'base-url': text, dialect: text } }).values;
  if (Object.keys(flags).length === 0) return undefined;
  const [, api, model = ''] = /^(.+?):(.+)$/.exec(flags.model ?? '') ?? [];
  const open = pick(MODELS, api, 'Add --model API:ID, where API');
  const dialect = flags.dialect ? pick(DIALECTS, flags.dialect, 'The dialect') : undefined;
  const baseURL = flags['base-url'];
  print(`The model is ${flags.model}.`);
  return open({ model, dialect, baseURL, apiKey: (baseURL && process.env.TOOLCRIB_API_KEY) || undefined });
}

function pick<T extends object>(choices: T, name: string | undefined, subject: string): T[keyof T] {
  if (name && Object.hasOwn(choices, name)) return choices[name as keyof T];
  throw new Error(`${subject} is one of ${Object.keys(choices).join(', ')}.`);
}

/** Prints a line for each call and each result. */
export function trace(event: LoopEvent) {
  if (event.type !== 'call' && event.type !== 'result') return;
  const detail =
    event.type === 'call'
      ? `(${JSON.stringify(event.args) ?? '...'})`
      : ` -> ${event.status}: ${event.text.replace(/\s+/g, ' ')}`;
  print(`${event.stage ?? 'TOOL'} | tool_${event.type} | ${event.tool}${detail}`);
}

/** A request that failed, as when the server is down, needs its message and no stack trace. */
export function exitOnFailure(error: unknown): never {
  if (!(error instanceof LoopError)) throw error;
  console.error(`error: ${printable(error.message)}`);
  process.exit(1);
}

/** Prints the answer, and what the audit says of the run. */
export async function showResult({ status, reason, text }: LoopResult, toolbox: Toolbox) {
  print(`\n${status === 'done' ? text : `The run ended as ${status}. ${reason ?? ''}`}\n`);
  if (status !== 'done') process.exitCode = 1;

  const { ok } = await toolbox.audit.verify();
  print(`Audit (the chain ${ok ? 'verifies' : 'is broken'}):`);
  for await (const { seq, caller, tool, outcome, approver } of toolbox.audit.records()) {
    print(`  ${seq}  ${caller}  ${tool}  ${outcome}${approver ? `, approver ${approver}` : ''}`);
  }
}
