import {
  type Asked,
  askModel,
  createToolbox,
  defineTool,
  ModelError,
  memoryStore,
  type ToolDefinition,
} from 'toolcrib';
import { forcedChoice, type LiveApi, modelOf, type Server } from './server.ts';

type Verdict = 'valid' | 'invalid' | 'cut off' | 'no call' | 'refused';

/** Puts the author's schema back into a request, as a program without toolcrib would send it. */
const sendAsWritten =
  ({ inputSchema }: ToolDefinition) =>
  (url: string, init: RequestInit) => {
    const body = JSON.parse(init.body as string);
    const tool = body.tools[0].function ?? body.tools[0];
    tool['input_schema' in tool ? 'input_schema' : 'parameters'] = inputSchema;
    if (tool.strict) tool.strict = false;
    return fetch(url, { ...init, body: JSON.stringify(body) });
  };

/** The same validation and repairs as after decoding, on arguments that are in the author's terms already. */
async function errorAsWritten(tool: ToolDefinition, call: Asked['calls'][number]): Promise<string | undefined> {
  const toolbox = createToolbox({
    store: memoryStore(),
    tools: [defineTool({ ...tool, effect: 'read', run: () => 'done' })],
  });
  const { status, text } = await toolbox.call({ name: call.tool ?? call.name, arguments: call.arguments });
  return status === 'ok' ? undefined : text;
}

async function tryCall(server: Server, api: LiveApi, tool: ToolDefinition, rewritten: boolean) {
  const { calls, stop, text } = await askModel({
    model: modelOf(server, api, rewritten ? {} : { fetch: sendAsWritten(tool) }),
    tools: [tool],
    prompt: `Call ${tool.name} with short example arguments.`,
    toolChoice: forcedChoice(api),
  });
  const [call] = calls;
  if (stop === 'cut_off') return { verdict: 'cut off', detail: call?.arguments ?? text } as const;
  if (!call) return { verdict: 'no call', detail: `${stop} ${text}` } as const;
  const decodeError = call.decoded.ok ? undefined : call.decoded.error;
  const error = rewritten ? decodeError : await errorAsWritten(tool, call);
  return { verdict: error ? 'invalid' : 'valid', detail: [call.arguments, error] } as const;
}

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
      const { verdict, detail } = await tryCall(server, api, tool, rewritten).catch(refusal);
      counts[verdict]++;
      if (verbose || verdict === 'refused') {
        console.log(JSON.stringify({ tool: tool.name, api, rewritten, verdict, detail }));
      }
    }
  }
  console.table(rows.map(({ counts, ...row }) => ({ ...row, ...counts })));
  return rows.reduce((sum, { rewritten, counts }) => sum + (rewritten ? counts.refused : 0), 0);
}
