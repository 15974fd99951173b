// The SDK shows a tool one call at a time, and only the calls that it could parse. Here we see each response whole.
import { type LanguageModelMiddleware, parsePartialJson } from 'ai';
import { claimId } from '../api/echo.ts';
import { substituteFor, wrapped } from '../frameworks/arguments.ts';
import { type Conversation, offers } from '../frameworks/conversation.ts';
import type { FrameworkCall } from '../frameworks/history.ts';
import { type ImageFormat, imagesLabel, withImagesAfterResults } from '../frameworks/images.ts';
import { stopOf } from '../frameworks/stop.ts';
import { Turn } from '../frameworks/turn.ts';
import { historyOf } from './history.ts';

type Generate = NonNullable<LanguageModelMiddleware['wrapGenerate']>;
type Params = Parameters<Generate>[0]['params'];
type Response = Awaited<ReturnType<Generate>>;
type CallPart = Extract<Response['content'][number], { type: 'tool-call' }>;
type Stream = Awaited<ReturnType<NonNullable<LanguageModelMiddleware['wrapStream']>>>['stream'];
type StreamPart = Stream extends ReadableStream<infer Part> ? Part : never;
type Message = Params['prompt'][number];
type UserPart = Extract<Message, { role: 'user' }>['content'][number];

const isClientCall = (part: { type: string }): part is CallPart =>
  part.type === 'tool-call' && !(part as CallPart).providerExecuted;

/** Gives `turns` the turn of each call to a gated tool, by the call's id. */
export function watchResponses(conversation: Conversation, turns: Map<string, Turn>): LanguageModelMiddleware {
  /** Changes the calls in place where the SDK could not carry them as they are. */
  async function openTurn(params: Params, parts: CallPart[], { unified }: Response['finishReason']): Promise<void> {
    if (parts.length === 0) return;
    const offered = new Set(params.tools?.map(({ name }) => name));
    const ids = new Set<string>();
    const [calls, refused]: [FrameworkCall[], FrameworkCall[]] = [[], []];
    for (const part of parts) {
      part.toolCallId = claimId(ids, part.toolCallId);
      const call = { id: part.toolCallId, name: part.toolName, arguments: part.input };
      if (!offered.has(call.name)) refused.push(call);
      else if (offers(conversation, call.name)) {
        part.input = await parsable(part.input);
        calls.push({ ...call, arguments: JSON.parse(part.input) });
      }
    }
    // These are the only two reasons after which the SDK runs calls.
    const isComplete = unified === 'stop' || unified === 'tool-calls';
    const stop = isComplete || stopOf(unified) !== 'complete' ? stopOf(unified) : 'failed';
    const turn = new Turn(conversation, { history: historyOf(params.prompt), calls, stop, signal: params.abortSignal });
    for (const { id } of calls) turns.set(id, turn);
    for (const call of refused) await turn.refuse(call);
  }

  return {
    transformParams: async ({ params }) =>
      conversation.api === 'openai-chat'
        ? { ...params, prompt: withImagesAfterResults(params.prompt, IMAGES) }
        : params,

    async wrapGenerate({ doGenerate, params }) {
      const response = await doGenerate();
      const content = response.content.map((part) => (isClientCall(part) ? { ...part } : part));
      await openTurn(params, content.filter(isClientCall), response.finishReason);
      return { ...response, content };
    },

    async wrapStream({ doStream, params }) {
      const { stream, ...rest } = await doStream();
      // The SDK asks about a call as soon as it gets it, so the calls are kept back until the response has ended.
      const kept: StreamPart[] = [];
      const untilFinish = new TransformStream<StreamPart, StreamPart>({
        async transform(part, controller) {
          if (part.type === 'finish') {
            await openTurn(params, kept.filter(isClientCall), part.finishReason);
            for (const each of kept.splice(0)) controller.enqueue(each);
          }
          if (isClientCall(part)) kept.push({ ...part });
          else controller.enqueue(part);
        },
      });
      return { ...rest, stream: stream.pipeThrough(untilFinish) };
    },
  };
}

async function parsable(text: string): Promise<string> {
  // The SDK's parser also refuses keys such as `__proto__`.
  const isRefused = /proto|\\u/.test(text) && (await parsePartialJson(text)).state !== 'successful-parse';
  const substitute = isRefused ? wrapped(text) : substituteFor(text);
  return substitute ? JSON.stringify(substitute) : text;
}

const IMAGES: ImageFormat<Message, UserPart> = {
  split(message) {
    if (message.role !== 'tool') return undefined;
    const parts: UserPart[] = [];
    const content = message.content.map((part) => {
      if (part.type !== 'tool-result' || part.output.type !== 'content') return part;
      const [first, ...files] = part.output.value;
      const images = files.filter((file) => file.type === 'file' && file.mediaType.startsWith('image/'));
      if (first?.type !== 'text' || images.length === 0 || images.length < files.length) return part;
      parts.push({ type: 'text', text: imagesLabel(part.toolCallId) }, ...(images as UserPart[]));
      return { ...part, output: { type: 'text' as const, value: first.text } };
    });
    return { rest: { ...message, content }, parts };
  },
  userMessage: (content) => ({ role: 'user', content }),
};
