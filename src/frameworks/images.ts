import { IMAGES_LABEL } from '../api/openai-chat/format.ts';

/** How one framework's messages hold the images of a result. */
export interface ImageFormat<Message, Part> {
  /** For a message of results: the same without images, and the parts that show them. For any other, `undefined`. */
  split(message: Message): { rest: Message; parts: Part[] } | undefined;
  userMessage(parts: Part[]): Message;
}

export const imagesLabel = (callId: string) => `${IMAGES_LABEL} ${callId}:`;

/** A result is text only on Chat Completions, so the images of a turn's results follow the last of them. */
export function withImagesAfterResults<Message, Part>(
  messages: readonly Message[],
  format: ImageFormat<Message, Part>,
): Message[] {
  const splits = messages.map(format.split);
  const parts: Part[] = [];
  return splits.flatMap((split, i) => {
    if (!split) return [messages[i] as Message];
    parts.push(...split.parts);
    return splits[i + 1] || parts.length === 0 ? [split.rest] : [split.rest, format.userMessage(parts.splice(0))];
  });
}
