// Only type-checked, never run.
import type Anthropic from '@anthropic-ai/sdk';
import type { BedrockRuntime } from '@aws-sdk/client-bedrock-runtime';
import type OpenAI from 'openai';
import { runLoop, type Toolbox } from 'toolcrib';
import { bedrock, openaiChat } from 'toolcrib/models';
import { z } from 'zod';

export async function typedOutput(toolbox: Toolbox, client: BedrockRuntime): Promise<[Date, boolean] | string> {
  const output = z.object({ due: z.string().transform((day) => new Date(day)) });
  const parsed = await runLoop({ model: bedrock({ model: 'm', client }), toolbox, prompt: 'When?', output });
  const literal = await runLoop({
    model: openaiChat({ model: 'm', fetch }),
    toolbox,
    prompt: 'Late?',
    output: { type: 'object', properties: { late: { type: 'boolean' } }, required: ['late'] },
  });
  if (parsed.status !== 'done') return parsed.reason;
  if (literal.status !== 'done') return literal.reason;
  // @ts-expect-error: the schema has no such field
  literal.output.early;
  return [parsed.output.due, literal.output.late];
}

export async function anotherApi(
  toolbox: Toolbox,
  response: Anthropic.Message,
  history: OpenAI.ChatCompletionMessageParam[],
) {
  const { messages } = await toolbox.for('anthropic').answer(response);
  // @ts-expect-error: one API's messages don't fit another's history
  history.push(...messages);
}

export async function betaApi(
  toolbox: Toolbox,
  response: Anthropic.Beta.BetaMessage,
): Promise<[Anthropic.Beta.BetaToolUnion[], Anthropic.Beta.BetaMessageParam[]]> {
  const api = toolbox.for('anthropic');
  return [api.tools, (await api.answer(response)).messages];
}

export async function bareOutput(
  toolbox: Toolbox,
): Promise<[string[]?, number?, { type: string; note: string }?, string[]?]> {
  const options = { model: openaiChat({ model: 'm', fetch }), toolbox, prompt: 'Which?' };
  return [
    (await runLoop({ ...options, output: { type: 'array', items: { type: 'string' } } })).output,
    (await runLoop({ ...options, output: { type: 'integer', minimum: 0 } })).output,
    (await runLoop({ ...options, output: { type: 'string', note: 'string' } })).output,
    (await runLoop({ ...options, output: z.array(z.string()) })).output,
  ];
}
