import { createContext, runInContext } from 'node:vm';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { ROOT } from '../support/cli.ts';

const PROGRAM = `
  import { createToolbox, memoryStore, defineTool, runLoop } from 'toolcrib';
  import { anthropic } from 'toolcrib/models';

  const inputSchema = { type: 'object', properties: { id: { type: 'string', pattern: '^A-\\\\d+$' } }, required: ['id'] };
  const tool = defineTool({ name: 'close_order', description: 'Close an order.', effect: 'write', inputSchema, run: async ({ id }) => id });
  const toolbox = createToolbox({ store: memoryStore(), tools: [tool], rules: [{ tools: '*', action: 'allow' }] });
  const replies = [
    { content: [{ type: 'tool_use', id: 'a', name: 'close_order', input: { id: 'A-1' } }], stop_reason: 'tool_use' },
    { content: [{ type: 'text', text: 'Closed.' }], stop_reason: 'end_turn' },
  ];
  const model = anthropic({ model: 'fake', apiKey: 'none', fetch: async () => Response.json(replies.shift()) });
  globalThis.done = runLoop({ model, toolbox, prompt: 'Close it.' }).then(async ({ text, outcomes }) =>
    [text, outcomes[0].text, (await toolbox.audit.verify()).ok, (await toolbox.search('close'))[0].name].join(' '),
  );
`;

const WEB_GLOBALS =
  'AbortController AbortSignal DOMException Headers Response TextDecoder TextDecoderStream TextEncoder URL atob btoa clearInterval clearTimeout crypto performance setInterval setTimeout structuredClone'.split(
    ' ',
  );

test('the core runs with only web-standard globals, and no eval', async () => {
  // A browser build fails on any import of a Node built-in.
  const { outputFiles } = await build({
    stdin: { contents: PROGRAM, resolveDir: ROOT },
    bundle: true,
    platform: 'browser',
    write: false,
    external: ['@opentelemetry/api'],
  });
  const globals = Object.fromEntries(WEB_GLOBALS.map((name) => [name, globalThis[name]]));
  const context = createContext(globals, { codeGeneration: { strings: false, wasm: false } });
  runInContext(outputFiles[0].text, context);
  expect(await context.done).toBe('Closed. A-1 true close_order');
});
