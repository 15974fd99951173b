import { type Asked, askModel, createToolbox, defineTool, type JsonObject, type ToolDefinition } from 'toolcrib';
import { forcedChoice, type LiveApi, modelOf, type Server } from './server.ts';

export type Answer =
  | { verdict: 'valid'; args: JsonObject; detail: unknown }
  | { verdict: 'invalid' | 'cut off' | 'no call'; detail: unknown };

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
async function checkAsWritten(tool: ToolDefinition, call: Asked['calls'][number]) {
  const toolbox = createToolbox({ tools: [defineTool({ ...tool, effect: 'read', run: (args) => args })] });
  const outcome = await toolbox.call({ name: call.tool ?? call.name, arguments: call.arguments });
  return outcome.status === 'ok'
    ? ({ ok: true, args: outcome.result as JsonObject } as const)
    : ({ ok: false, error: outcome.text } as const);
}

/** Asks for one call of a tool, whose schema is sent `rewritten` or as written. */
export async function askForCall(
  server: Server,
  api: LiveApi,
  { tool, prompt, rewritten }: { tool: ToolDefinition; prompt: string; rewritten: boolean },
): Promise<Answer> {
  const { calls, stop, text } = await askModel({
    model: modelOf(server, api, rewritten ? {} : { fetch: sendAsWritten(tool) }),
    tools: [tool],
    prompt,
    toolChoice: forcedChoice(api),
  });
  const [call] = calls;
  if (stop === 'cut_off') return { verdict: 'cut off', detail: call?.arguments ?? text };
  if (!call) return { verdict: 'no call', detail: `${stop} ${text}` };
  const checked = rewritten ? call.decoded : await checkAsWritten(tool, call);
  return checked.ok
    ? { verdict: 'valid', args: checked.args, detail: call.arguments }
    : { verdict: 'invalid', detail: [call.arguments, checked.error] };
}
