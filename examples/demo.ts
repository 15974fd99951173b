// What the examples share. The flags and the trace are those of `toolcrib run`.
import { Command } from 'commander';
import type { LoopResult, Toolbox } from 'toolcrib';
import { scriptedModel } from 'toolcrib/testing';
import { openModel } from '../src/cli/model.ts';
import { addModelOptions, type ModelOptions } from '../src/cli/options.ts';
import { describeError, print, table, warn } from '../src/cli/output.ts';
import { traceTo } from '../src/cli/trace.ts';

process.on('uncaughtException', (error) => {
  warn(`error: ${describeError(error)}`);
  process.exit(2);
});

export const trace = traceTo(print);

/** The model named by `--model API:ID` and `--base-url`, or else one that plays the script. */
export async function chooseModel(prompt: string, script: Parameters<typeof scriptedModel>[0]) {
  const command = addModelOptions(new Command(), { required: false }).parse();
  const { model, ...server } = command.opts<Partial<ModelOptions>>();
  if (!model && Object.keys(server).length > 0) command.error('error: add --model API:ID to name the model.');

  print(
    model
      ? `The model is ${model.api}:${model.id}.`
      : 'The model is scripted; the compiler, the gate and the audit are real. For a real model, add --model API:ID.',
  );
  print(`\n> ${prompt}\n`);
  return model ? openModel({ model, ...server }) : scriptedModel(script);
}

/** Prints the answer, and what the audit says of the run. */
export async function showResult({ status, reason, text }: LoopResult, toolbox: Toolbox) {
  print(`\n${status === 'done' ? text : `The run ended as ${status}. ${reason ?? ''}`}\n`);
  if (status !== 'done') process.exitCode = 1;

  const rows = [];
  for await (const { seq, caller, tool, outcome, approver } of toolbox.audit.records()) {
    rows.push(['', String(seq), caller, tool, approver ? `${outcome}, approver ${approver}` : outcome]);
  }
  const { ok } = await toolbox.audit.verify();
  print([`Audit (the chain ${ok ? 'verifies' : 'is broken'}):`, ...table(rows)].join('\n'));
}
