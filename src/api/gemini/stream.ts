import { isObject, type JsonObject } from '../../schema/json.ts';
import { asObject, asObjects, asText } from '../fields.ts';
import type { Assembler, StreamListener } from '../request.ts';
import { addPartialArg } from './partial-args.ts';

/** Only bare text is joined: a signature must stay on the part that it came with. */
const isBareText = (part: JsonObject) => Object.keys(part).every((key) => key === 'text' || key === 'thought');

export function assembleGemini(listener: StreamListener): Assembler {
  let head: JsonObject = {};
  let finishReason = '';
  let calls = 0;
  let garbled = false;
  const parts: JsonObject[] = [];
  const others: JsonObject[] = [];
  /** The call whose arguments are still coming. */
  let open: { part: JsonObject; call: JsonObject } | undefined;

  function addCall({ functionCall, ...rest }: JsonObject): void {
    const { partialArgs, willContinue, ...call } = asObject(functionCall);
    if (call.name) {
      if (open) garbled = true;
      open = { part: { functionCall: call, ...rest }, call };
      parts.push(open.part);
      listener.callStart(calls++, asText(call.name));
    }
    if (!open) return;
    if (rest.thoughtSignature) open.part.thoughtSignature = rest.thoughtSignature;
    for (const piece of asObjects(partialArgs)) {
      open.call.args = asObject(open.call.args);
      if (!addPartialArg(open.call.args, piece)) garbled = true;
    }
    if (willContinue) return;
    listener.callText(calls - 1, JSON.stringify(open.call.args ?? {}));
    open = undefined;
  }

  function addOther(part: JsonObject): void {
    if (!part.thought) listener.text(asText(part.text));
    const last = parts.at(-1);
    const continues = last && isBareText(last) && isBareText(part) && last.thought === part.thought;
    if (continues) last.text = asText(last.text) + asText(part.text);
    else parts.push(part);
  }

  return {
    add({ candidates, ...rest }) {
      head = { ...head, ...rest };
      const candidate = asObjects(candidates).find(({ index }) => !index) ?? {};
      others.push(...asObjects(candidates).filter(({ index }) => index));
      for (const part of asObjects(asObject(candidate.content).parts)) {
        if (isObject(part.functionCall)) addCall(part);
        else addOther(part);
      }
      finishReason ||= asText(candidate.finishReason);
    },
    response() {
      if (!finishReason) return asObject(head.promptFeedback).blockReason ? head : undefined;
      if (finishReason.toUpperCase() === 'STOP' && (open || garbled)) finishReason = 'MALFORMED_FUNCTION_CALL';
      return { ...head, candidates: [{ content: { role: 'model', parts }, finishReason }, ...others] };
    },
  };
}
