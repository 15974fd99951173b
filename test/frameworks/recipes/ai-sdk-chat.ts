import {
  convertToModelMessages,
  createUIMessageStreamResponse,
  isStepCount,
  type LanguageModel,
  streamText,
  toUIMessageStream,
  type UIMessage,
} from 'ai';
import type { Caller, Toolbox } from 'toolcrib';
import { gatedTools } from 'toolcrib/ai-sdk';

export async function chat(
  toolbox: Toolbox,
  model: LanguageModel,
  caller: Caller,
  body: { id: string; messages: UIMessage[] },
) {
  const { tools, settingsFor, resume } = gatedTools(toolbox, 'openai-chat', { caller, conversationId: body.id });
  const { status, messages, pending } = await resume(await convertToModelMessages(body.messages, { tools }));
  if (status === 'paused') return Response.json({ pending }, { status: 409 });

  const { stream } = streamText({ ...settingsFor(model), messages, stopWhen: isStepCount(10) });
  return createUIMessageStreamResponse({ stream: toUIMessageStream({ stream, originalMessages: body.messages }) });
}
