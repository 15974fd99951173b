import type { JsonObject } from '../../schema/json.ts';
import { asCount, asObject, asObjects, asText } from '../fields.ts';
import type { Assembler, StreamListener } from '../request.ts';
import { accumulate } from './accumulate.ts';
import { chatText } from './format.ts';
import { StreamedCalls } from './stream-calls.ts';

interface OpenChoice {
  message: JsonObject;
  calls: StreamedCalls;
  finishReason: string;
}

export function assembleChat(listener: StreamListener): Assembler {
  const head: JsonObject = {};
  const choices = new Map<number, OpenChoice>();

  function addChoice({ index, delta: given, finish_reason }: JsonObject): void {
    const place = asCount(index);
    const heard = place === 0 ? listener : undefined;
    const choice = choices.get(place) ?? {
      message: { role: 'assistant', content: null },
      calls: new StreamedCalls(heard),
      finishReason: '',
    };
    choices.set(place, choice);
    const { tool_calls: fragments, ...delta } = asObject(given);
    heard?.text(chatText(delta.content) + asText(delta.refusal));
    accumulate(choice.message, delta);
    for (const fragment of asObjects(fragments)) choice.calls.add(fragment);
    // The first reason counts: a later `stop` doesn't undo a `length`.
    choice.finishReason ||= asText(finish_reason);
  }

  return {
    add(chunk) {
      if (chunk.id) head.id = chunk.id;
      const usage = chunk.usage ?? asObject(chunk.x_groq).usage;
      if (usage) head.usage = usage;
      for (const choice of asObjects(chunk.choices)) addChoice(choice);
    },
    response(sawDone) {
      const all = [...choices].sort(([a], [b]) => a - b).map(([, choice]) => choice);
      // Some servers never give a reason. But a proxy sends [DONE] even when the server behind it broke off.
      const hasEnded = ({ finishReason, calls }: OpenChoice) => finishReason || (sawDone && calls.areWhole);
      if (all.length === 0 || !all.every(hasEnded)) return undefined;
      const whole = all.map(({ message, calls, finishReason }) => ({
        message: { ...message, tool_calls: calls.finish() },
        finish_reason: finishReason,
      }));
      const isBlank = ({ message, finish_reason }: (typeof whole)[number]) =>
        !finish_reason && message.tool_calls.length === 0 && !chatText(asObject(message).content);
      return whole.every(isBlank) ? undefined : { ...head, choices: whole };
    },
  };
}
