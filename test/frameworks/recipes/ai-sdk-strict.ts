import { generateText, type LanguageModel, tool } from 'ai';
import { inputOf, strictTools } from 'toolcrib/ai-sdk';
import { z } from 'zod';

const label = tool({
  description: 'Set labels on an order.',
  inputSchema: z.object({ orderId: z.string(), labels: z.record(z.string(), z.string()), note: z.string().optional() }),
  execute: ({ orderId, labels }) => `${orderId} has ${Object.keys(labels).join(', ')}.`,
});
const tools = strictTools({ label }, 'openai-responses');

export const ask = (model: LanguageModel, prompt: string) =>
  generateText({
    model,
    prompt,
    tools,
    toolApproval: {
      label: async (input) => ('hold' in (await inputOf(tools.label, input)).labels ? 'user-approval' : undefined),
    },
  });
