import { formats } from '../api/formats.ts';
import type { ToolChoice } from '../api/request.ts';
import type { Call, Stop, Usage } from '../api/turn.ts';
import type { Api } from '../dialect/entry.ts';
import { ABORTED } from '../gate/time.ts';
import { withHelp } from '../schema/help.ts';
import { refuseUnknownFields } from '../schema/unknown-fields.ts';
import type { ToolDefinition } from '../tool/tool.ts';
import type { Compiled } from '../toolbox/compile-tools.ts';
import type { Model } from './model.ts';
import { requestTurn } from './request-turn.ts';
import { SentHistory } from './sent-history.ts';
import { ToolList } from './tool-list.ts';

export interface AskOptions {
  /** The model to ask. */
  model: Model;
  /**
   * Lists the tools to offer.
   *
   * Pass the same array each time, and it is compiled once.
   */
  tools: readonly ToolDefinition[];
  /** The user's message. */
  prompt: string;
  /** The system prompt. */
  system?: string;
  /** Forces or forbids a call (default `'auto'`). */
  toolChoice?: ToolChoice;
  /** Cancels the request. */
  signal?: AbortSignal;
}

export interface Asked {
  /** Each call as the model wrote it, and as decoded and validated. Trust them only if `stop` is `complete`. */
  calls: (Call & {
    /** The author's name, if the tool is known. */ tool?: string;
    decoded: ReturnType<Compiled<Api>['decode']>;
  })[];
  text: string;
  stop: Stop;
  /** The stop reason in the API's own words. */
  reason: string;
  usage: Usage;
}

/**
 * Asks a model once, and runs none of its calls.
 *
 * Definitions are enough, since nothing runs. An abort throws its reason.
 */
export async function askModel(options: AskOptions): Promise<Asked> {
  withHelp('reference/toolcrib', () =>
    refuseUnknownFields(options, ['model', 'tools', 'prompt', 'system', 'toolChoice', 'signal'], 'askModel'),
  );
  const { model, tools, prompt, system, toolChoice = 'auto', signal } = options;
  const list = new ToolList(model, tools);
  const messages = [formats[model.api].user(prompt)];
  const turn = await requestTurn({
    model,
    list,
    system,
    history: new SentHistory(model, messages),
    ids: new Set(),
    toolChoice: list.wireChoice(toolChoice),
    signal,
  });
  if (turn === ABORTED) throw signal?.reason;
  const { compiled } = list;
  const calls = turn.calls.map((call) => ({
    ...call,
    tool: compiled.find(call.name)?.definition.name,
    decoded: compiled.decode(call),
  }));
  return { calls, text: turn.text, stop: turn.stop, reason: turn.reason, usage: turn.usage };
}
