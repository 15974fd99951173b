// Counts a model's right calls with the compiled schema, and with the schema as written. The published figures are one run on
// llama.cpp's Chat Completions with one tool, a call required, temperature 0 and a cap of 150 tokens. They cover the 60 tasks of
// tasks.ts and 12 like them that are not in this repository.
//
// This is the evidence for three choices of the compiler, all with SmolLM2-1.7B-Instruct:
// - To clear an optional field, a first field `fields_to_change` was right in 28 of 30 tasks. A last field that lists what to clear
//   got 19, a boolean for each field 14 to 18, the string "<null>" 14, a choice of keep, set or clear 12, and the schema as written
//   11. On the 42 tasks that had no part in the choice, it got 31, and the schema as written 12.
// - Where a property may be left out, the model makes up a value or writes null. With optionals required and nullable, as in
//   `dialects.llamaCpp`, it was right in 30 of 36 tasks, and with the schema as written in 11. Ollama holds no model to a schema, so
//   its optionals go out as written.
// - For a free-form object in a string, the hint "(a JSON object, as text)" was right in 15 of 18 tasks, and in 14 with an example.
//   Those are free-form.jsonl and 6 like them.
import { isDeepStrictEqual } from 'node:util';
import type { JsonObject } from 'toolcrib';
import { askForCall } from './ask.ts';
import type { Server } from './server.ts';
import type { Task } from './tasks.ts';

type Verdict = 'right' | 'cleared by mistake' | 'not cleared' | 'otherwise wrong' | 'nothing ran';

/** The worst thing that is wrong with a valid call. */
function verdictOn(args: JsonObject, wanted: JsonObject): Verdict {
  if (isDeepStrictEqual(args, wanted)) return 'right';
  const clearsMore = (a: JsonObject, b: JsonObject) => Object.keys(a).some((key) => a[key] === null && b[key] !== null);
  if (clearsMore(args, wanted)) return 'cleared by mistake';
  return clearsMore(wanted, args) ? 'not cleared' : 'otherwise wrong';
}

/** Counts the calls that are exactly right, with `baseline` also for schemas as written. */
export async function runTasks(
  server: Server,
  tasks: Task[],
  { baseline, verbose }: { baseline: boolean; verbose: boolean },
): Promise<void> {
  const rows = [];
  for (const rewritten of baseline ? [true, false] : [true]) {
    for (const api of server.apis) {
      const counts = { right: 0, 'cleared by mistake': 0, 'not cleared': 0, 'otherwise wrong': 0, 'nothing ran': 0 };
      for (const { tool, prompt, args } of tasks) {
        const answer = await askForCall(server, api, { tool, prompt, rewritten });
        const verdict = answer.verdict === 'valid' ? verdictOn(answer.args, args) : 'nothing ran';
        counts[verdict]++;
        if (verbose) console.log(JSON.stringify({ prompt, api, rewritten, verdict, detail: answer.detail }));
      }
      rows.push({ api, rewritten, ...counts });
    }
  }
  console.table(rows);
}
