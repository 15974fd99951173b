import { Command, MemorySaver } from '@langchain/langgraph';
import { ChatOpenAICompletions } from '@langchain/openai';
import { createAgent, humanInTheLoopMiddleware, tool } from 'langchain';

function settingsOf({ definitions, fetch }) {
  const tools = definitions.map(({ name, description, inputSchema, run }) =>
    tool(run, { name, description, schema: inputSchema }),
  );
  return { model: new ChatOpenAICompletions({ model: 'gpt-5', apiKey: 'none', configuration: { fetch } }), tools };
}

export function prepare(work) {
  const agent = createAgent(settingsOf(work));
  const config = { recursionLimit: 2 * work.maxSteps + 1 };
  return async (prompt) => (await agent.invoke({ messages: prompt }, config)).messages.at(-1).text;
}

export async function pause(work, prompt) {
  const middleware = [humanInTheLoopMiddleware({ interruptOn: { [work.definitions[0].name]: true } })];
  const agent = createAgent({ ...settingsOf(work), middleware, checkpointer: new MemorySaver() });
  const config = { configurable: { thread_id: 'bench' } };
  await agent.invoke({ messages: prompt }, config);
  return () => agent.invoke(new Command({ resume: { decisions: [{ type: 'approve' }] } }), config);
}
