// A server on the SDK whose tools ask their user, or run as tasks. As a program, it serves on stdio.
import { fileURLToPath } from 'node:url';
import { inputRequired, inputResponse, McpServer, UrlElicitationRequiredError } from '@modelcontextprotocol/server';
import { InMemoryTaskStore, TasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import { serveStdio } from '@modelcontextprotocol/server/stdio';

const say = (text, more) => ({ content: [{ type: 'text', text }], ...more });
const question = inputRequired.elicit({ message: 'Really?', requestedSchema: { type: 'object', properties: {} } });
const ask = () => inputRequired({ inputRequests: { sure: question } });

/** Gives a factory of servers that share their tasks, and those tasks. */
export function askingServer() {
  const store = new InMemoryTaskStore();
  const started = [];
  const factory = () => {
    const tasks = new TasksExtension(store, { defaultPollIntervalMs: 10 });
    const asTask = (work) => async (_, sdk) => {
      const task = await tasks.create(sdk);
      started.push(store.handle(task.taskId));
      void work(started.at(-1));
      return task;
    };
    const tools = {
      confirm: (action) => (action ? say(`Heard ${action}.`) : ask()),
      refuse: (action) => (action ? say('Not confirmed.', { isError: true }) : ask()),
      insist: ask,
      visit() {
        const url = 'https://example.com/connect';
        throw new UrlElicitationRequiredError([{ mode: 'url', message: 'Connect.', url, elicitationId: '1' }]);
      },
      export: asTask((task) => task.complete(say('Exported.', { structuredContent: { tasks: started.length } }))),
      export_asking: asTask(async (task) =>
        task.complete(say((await task.requireInput({ sure: question })).sure.action)),
      ),
      export_failing: asTask((task) => task.fail({ code: -32602, message: 'Halfway.' })),
      export_forever: asTask((task) => task.status('Packing.')),
    };
    const { server } = new McpServer({ name: 'asking', version: '1' }, { extensions: [tasks] });
    server.registerCapabilities({ tools: {} });
    server.setRequestHandler('tools/list', () => ({
      tools: Object.keys(tools).map((name) => ({ name, inputSchema: { type: 'object' } })),
    }));
    server.setRequestHandler('tools/call', ({ params }, sdk) =>
      tools[params.name](inputResponse(sdk.mcpReq.inputResponses, 'sure').action, sdk),
    );
    return server;
  };
  return { factory, started };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) serveStdio(askingServer().factory);
