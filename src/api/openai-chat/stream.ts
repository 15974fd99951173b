import type { JsonObject } from '../../schema/json.ts';
import { asCount, asObject, asObjects, asText } from '../fields.ts';
import type { Assembler, StreamListener } from '../request.ts';
import { readToolCalls, StreamedToolCalls } from '../tool-calls-field.ts';
import type { IsTool } from '../turn.ts';
import { accumulate } from './accumulate.ts';
import { chatText } from './format.ts';
import { StreamedCalls } from './stream-calls.ts';

interface OpenChoice {
  message: JsonObject;
  calls: StreamedCalls;
  field: StreamedToolCalls;
  finishReason: string;
  /** A whole message, which some servers send in a chunk. It supplies what no delta brought. */
  given: JsonObject;
}

function openChoice(listener: StreamListener | undefined): OpenChoice {
  const calls = new StreamedCalls(listener);
  const field = new StreamedToolCalls((fragment) => calls.add(fragment));
  return { message: { role: 'assistant', content: null }, calls, field, finishReason: '', given: {} };
}

export function assembleChat(listener: StreamListener): Assembler {
  const head: JsonObject = {};
  const choices = new Map<number, OpenChoice>();

  function addChoice({ index, delta: sent, message, finish_reason }: JsonObject): void {
    const place = asCount(index);
    const heard = place === 0 ? listener : undefined;
    const choice = choices.get(place) ?? openChoice(heard);
    choices.set(place, choice);
    if (message) choice.given = asObject(message);
    const { tool_calls, ...delta } = asObject(sent);
    heard?.text(chatText(delta.content) + asText(delta.refusal));
    accumulate(choice.message, delta);
    choice.field.add(tool_calls);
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
    response(sawDone, takesNoArguments) {
      const whole = [...choices]
        .sort(([a], [b]) => a - b)
        .map(([, choice]) => finished(choice, sawDone, takesNoArguments));
      if (!whole.every((choice) => choice !== undefined)) return undefined;
      const isBlank = ({ message, finish_reason }: (typeof whole)[number]) =>
        !finish_reason && readToolCalls(message.tool_calls)?.length === 0 && !chatText(asObject(message).content);
      return whole.every(isBlank) ? undefined : { ...head, choices: whole };
    },
  };
}

/** A choice as a whole response has it, or `undefined` if it broke off. */
function finished(
  { message, calls: streamed, field, finishReason, given }: OpenChoice,
  sawDone: boolean,
  takesNoArguments: IsTool,
) {
  const unread = field.finish();
  const { calls, areWhole } = streamed.finish(takesNoArguments);
  // Some servers never give a reason. But a proxy sends [DONE] even when the server behind it broke off.
  if (!finishReason && !(sawDone && areWhole)) return undefined;
  const content: JsonObject = chatText(message.content) || !given.content ? {} : { content: given.content };
  const tool_calls = unread || (calls.length > 0 ? calls : (given.tool_calls ?? []));
  return { message: { ...message, ...content, tool_calls }, finish_reason: finishReason };
}
