import { Agent, type Model, RunState, run } from '@openai/agents';
import type { Caller, Toolbox } from 'toolcrib';
import { gatedTools } from 'toolcrib/openai-agents';

export async function chat(
  toolbox: Toolbox,
  model: Model | string,
  caller: Caller,
  body: { id: string; text: string } | { id: string; saved: string },
) {
  const { settingsFor, resume } = gatedTools(toolbox, 'openai-responses', { caller, conversationId: body.id });
  const agent = new Agent({ name: 'shop', ...settingsFor(model) });
  const input = 'saved' in body ? await RunState.fromString(agent, body.saved) : body.text;
  const { status, pending } = await resume(input);
  if (status === 'paused') return { pending };

  const result = await run(agent, input, { toolNotFoundBehavior: 'return_error_to_model' });
  return result.interruptions.length > 0 ? { saved: result.state.toString() } : { answer: result.finalOutput };
}
