import { Command } from '@langchain/langgraph';
import { type CreateAgentParams, createAgent } from 'langchain';
import type { Caller, Toolbox } from 'toolcrib';
import { type GateInterrupt, gateMiddleware } from 'toolcrib/langchain';

export async function chat(
  toolbox: Toolbox,
  { model, checkpointer }: Pick<CreateAgentParams, 'model' | 'checkpointer'>,
  caller: Caller,
  body: { id: string; text?: string },
) {
  const gate = gateMiddleware(toolbox, 'openai-chat', { caller, conversationId: body.id });
  const agent = createAgent({ model, checkpointer, middleware: [gate] });
  const input = body.text ? { messages: body.text } : new Command({ resume: true });
  const { messages, __interrupt__: interrupts } = await agent.invoke(input, { configurable: { thread_id: body.id } });

  if (!interrupts) return { answer: messages.at(-1)?.text };
  return { pending: interrupts.flatMap(({ value }) => (value as GateInterrupt).pending) };
}
