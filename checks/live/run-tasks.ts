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
