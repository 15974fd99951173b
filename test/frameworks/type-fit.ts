// Checked by tsc, and never run.
import { ChatOpenAI } from '@langchain/openai';
import { Agent, run } from '@openai/agents';
import { generateText, type LanguageModel, ToolLoopAgent, tool } from 'ai';
import { createAgent } from 'langchain';
import type { Outcome, Toolbox } from 'toolcrib';
import { gatedTools, inputOf, strictTools } from 'toolcrib/ai-sdk';
import { gateMiddleware } from 'toolcrib/langchain';
import * as agents from 'toolcrib/openai-agents';
import { expectTypeOf } from 'vitest';
import { z } from 'zod';

declare const toolbox: Toolbox;
declare const model: LanguageModel;

const forAgents = agents.gatedTools(toolbox, 'openai-responses', { conversationId: 'chat-1' });
const agent = new Agent<{ till: string }, z.ZodObject>({
  name: 'shop',
  outputType: z.object({}),
  ...forAgents.settingsFor('gpt-5'),
});
await forAgents.resume((await run(agent, 'Go.', { context: { till: 'A' } })).state);
// @ts-expect-error: a conversation needs an id
agents.gatedTools(toolbox, 'openai-responses', {});
// @ts-expect-error: so it does here
createAgent({ model: new ChatOpenAI(), middleware: [gateMiddleware(toolbox, 'openai-chat', {})] });

const gated = gatedTools(toolbox, 'anthropic', { conversationId: 'chat-1' });
new ToolLoopAgent(gated.settingsFor(model));
const { staticToolResults } = await generateText({ ...gated.settingsFor(model), prompt: '' });
expectTypeOf(staticToolResults.map(({ output }) => output.status)).toEqualTypeOf<Outcome['status'][]>();
// @ts-expect-error: a conversation needs an id
gatedTools(toolbox, 'anthropic', {});

const inputSchema = z.object({ amount: z.number() });
const tools = strictTools(
  {
    pay: tool({
      inputSchema,
      contextSchema: z.object({ till: z.string() }),
      execute: ({ amount }) => ({ paid: amount }),
    }),
    confirm: tool({ inputSchema }),
  },
  'openai-chat',
);
const result = await generateText({ model, tools, prompt: '', toolsContext: { pay: { till: 'A' } } });
for (const call of result.staticToolCalls) {
  if (call.toolName === 'confirm') expectTypeOf(call.input).toEqualTypeOf<{ amount: number }>();
  else expectTypeOf(call.input).toBeUnknown();
}
for (const { toolName, output } of result.staticToolResults) {
  if (toolName === 'pay') expectTypeOf(output).toEqualTypeOf<{ paid: number }>();
}
expectTypeOf(await inputOf(tools.pay, {})).toEqualTypeOf<{ amount: number }>();
// @ts-expect-error: the tool still needs its context
await generateText({ model, tools, prompt: '' });
