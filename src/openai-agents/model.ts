// The SDK shows a tool one call at a time, with no history, and only the calls that it could parse. Here we see each
// response whole.
import { type AgentInputItem, type Model, type ModelRequest, type protocol, Runner } from '@openai/agents';
import { claimId } from '../api/echo.ts';
import { substituteFor } from '../frameworks/arguments.ts';
import { type Conversation, offers } from '../frameworks/conversation.ts';
import type { FrameworkCall } from '../frameworks/history.ts';
import { type ImageFormat, imagesLabel, withImagesAfterResults } from '../frameworks/images.ts';
import { stopOf } from '../frameworks/stop.ts';
import { Turn } from '../frameworks/turn.ts';
import { callOf, historyOf } from './history.ts';

type UserPart = Exclude<protocol.UserMessageItem['content'], string>[number];
type ChatResponse = { choices?: { finish_reason?: string | null }[] } | undefined;

const finishReasonIn = (response: unknown) => (response as ChatResponse)?.choices?.[0]?.finish_reason;

/** The same model, which gives `turns` the turn of each call to a gated tool, by the call's id. */
export function watchedModel(conversation: Conversation, turns: Map<string, Turn>, given: Model | string): Model {
  let model = typeof given === 'string' ? undefined : given;
  const resolve = async () => (model ??= await new Runner().config.modelProvider.getModel(given as string));

  function fitted(request: ModelRequest): ModelRequest {
    if (conversation.api !== 'openai-chat' || typeof request.input === 'string') return request;
    return { ...request, input: withImagesAfterResults(request.input, IMAGES) };
  }

  /** Gives the output, with its calls changed where the SDK could not carry them as they are. */
  async function openTurn<Item extends { type?: string }>(request: ModelRequest, items: Item[], reason: unknown) {
    if (!items.some(({ type }) => type === 'function_call')) return items;
    const offered = new Set([
      ...request.tools.map(({ name }) => name),
      ...request.handoffs.map((each) => each.toolName),
    ]);
    const history = historyOf(request.input);
    // The SDK skips a call whose id it has had before, or throws.
    const ids = new Set(history.flatMap((entry) => (entry.type === 'result' ? entry.id : [])));
    const [calls, refused]: [FrameworkCall[], FrameworkCall[]] = [[], []];
    const output = items.map((each) => {
      const item = { ...each } as Item & protocol.FunctionCallItem;
      if (each.type !== 'function_call' || item.namespace) return each;
      if (!offered.has(item.name)) refused.push(callOf(item));
      else if (offers(conversation, item.name)) {
        const substitute = substituteFor(item.arguments);
        if (substitute) item.arguments = JSON.stringify(substitute);
        item.callId = claimId(ids, item.callId);
        calls.push(callOf(item));
      }
      return item;
    });
    const isPartial = Boolean(request.previousResponseId ?? request.conversationId);
    const turn = new Turn(conversation, { history, isPartial, calls, stop: stopOf(reason), signal: request.signal });
    for (const { id } of calls) turns.set(id, turn);
    for (const call of refused) await turn.refuse(call);
    return output;
  }

  return {
    supportsPromptModelSelection: model?.supportsPromptModelSelection,
    getRetryAdvice: async (failure) => (await resolve()).getRetryAdvice?.(failure),
    async getResponse(request) {
      const response = await (await resolve()).getResponse(fitted(request));
      return { ...response, output: await openTurn(request, response.output, finishReasonIn(response.providerData)) };
    },
    async *getStreamedResponse(request) {
      let reason: unknown;
      for await (const event of (await resolve()).getStreamedResponse(fitted(request))) {
        if (event.type === 'model') reason = finishReasonIn(event.event) ?? reason;
        if (event.type !== 'response_done') yield event;
        else {
          const output = await openTurn(request, event.response.output, reason);
          yield { ...event, response: { ...event.response, output } };
        }
      }
    },
  };
}

const IMAGES: ImageFormat<AgentInputItem, UserPart> = {
  split(item) {
    if (item.type !== 'function_call_result') return undefined;
    const all = Array.isArray(item.output) ? item.output : [];
    const images = all.filter((part) => part.type === 'input_image');
    if (images.length === 0) return { rest: item, parts: [] };
    return {
      rest: { ...item, output: all.filter((part) => part.type !== 'input_image') },
      parts: [{ type: 'input_text', text: imagesLabel(item.callId) }, ...images],
    };
  },
  userMessage: (content) => ({ role: 'user', content }),
};
