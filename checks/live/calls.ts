import { ModelError, type ToolDefinition } from 'toolcrib';
import { type Answer, askForCall } from './ask.ts';
import type { Server } from './server.ts';

type Verdict = Answer['verdict'] | 'refused';

function refusal(error: unknown) {
  if (!(error instanceof ModelError)) throw error;
  return { verdict: 'refused', detail: error.message } as const;
}

/** Asks for one call of each tool, with `baseline` also as written. Gives the number of our requests that were refused. */
export async function runCalls(
  server: Server,
  tools: ToolDefinition[],
  { baseline, verbose }: { baseline: boolean; verbose: boolean },
): Promise<number> {
  const rows = (baseline ? [true, false] : [true]).flatMap((rewritten) =>
    server.apis.map((api) => {
      const counts: Record<Verdict, number> = { valid: 0, invalid: 0, 'cut off': 0, 'no call': 0, refused: 0 };
      return { api, rewritten, counts };
    }),
  );
  // Tool by tool, so that a server's prompt cache serves the APIs that come to the same prompt.
  for (const tool of tools) {
    for (const { api, rewritten, counts } of rows) {
      const prompt = `Call ${tool.name} with short example arguments.`;
      const { verdict, detail } = await askForCall(server, api, { tool, prompt, rewritten }).catch(refusal);
      counts[verdict]++;
      if (verbose || verdict === 'refused') {
        console.log(JSON.stringify({ tool: tool.name, api, rewritten, verdict, detail }));
      }
    }
  }
  console.table(rows.map(({ counts, ...row }) => ({ ...row, ...counts })));
  return rows.reduce((sum, { rewritten, counts }) => sum + (rewritten ? counts.refused : 0), 0);
}
