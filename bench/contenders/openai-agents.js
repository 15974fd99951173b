import { Agent, OpenAIResponsesModel, RunState, run, setTracingDisabled, tool } from '@openai/agents';
import OpenAI from 'openai';

// By default it sends traces to OpenAI.
setTracingDisabled(true);

function agentOf({ definitions, fetch }, needsApproval) {
  // Strict mode, its default, throws on a schema with `oneOf`.
  const tools = definitions.map(({ name, description, inputSchema, run: execute }) =>
    tool({ name, description, parameters: inputSchema, strict: false, needsApproval, execute }),
  );
  const model = new OpenAIResponsesModel(new OpenAI({ apiKey: 'none', fetch }), 'gpt-5');
  return new Agent({ name: 'bench', model, tools });
}

export function prepare(work) {
  const agent = agentOf(work);
  return async (prompt) => (await run(agent, prompt, { maxTurns: work.maxSteps })).finalOutput;
}

export async function pause(work, prompt) {
  const agent = agentOf(work, true);
  const { state, interruptions } = await run(agent, prompt);
  state.approve(interruptions[0]);
  const saved = state.toString();
  return async () => run(agent, await RunState.fromString(agent, saved));
}
