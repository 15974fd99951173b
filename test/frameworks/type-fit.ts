// Checked by tsc, and never run.
import { ChatOpenAI } from '@langchain/openai';
import { Agent } from '@openai/agents';
import { generateText, type LanguageModel, ToolLoopAgent, tool } from 'ai';
import { createAgent } from 'langchain';
import type { Outcome, Toolbox } from 'toolcrib';
import { gatedTools, inputOf, strictTools } from 'toolcrib/ai-sdk';
import { expectTypeOf } from 'vitest';
import { z } from 'zod';
import { langchainTools } from './recipes/langchain.ts';
import { agentsTools } from './recipes/openai-agents.ts';

declare const toolbox: Toolbox;
declare const model: LanguageModel;

new Agent({ name: 'shop', tools: agentsTools(toolbox, {}) });
createAgent({ model: new ChatOpenAI(), tools: langchainTools(toolbox, {}) });

const gated = gatedTools(toolbox, 'anthropic', { conversationId: 'chat-1' });
new ToolLoopAgent({ model, tools: gated.tools });
const { staticToolResults } = await generateText({ model, tools: gated.tools, prompt: '' });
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
