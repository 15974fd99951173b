import {
  gateway,
  type LanguageModel,
  type ModelMessage,
  type Tool,
  type ToolApprovalStatus,
  wrapLanguageModel,
} from 'ai';
import type { Api, Entry } from '../dialect/entry.ts';
import { type Conversation, type GatedOptions, openConversation } from '../frameworks/conversation.ts';
import { checkResumeOptions, type ResumeOptions } from '../frameworks/resume.ts';
import type { Turn } from '../frameworks/turn.ts';
import { cached } from '../toolbox/compile-cache.ts';
import type { Toolbox } from '../toolbox/types.ts';
import { declarationOf } from './declaration.ts';
import { watchResponses } from './middleware.ts';
import { type GatedOutput, modelOutputOf, outputOf } from './output.ts';
import { type Resumed, resume, turnAfter } from './resume.ts';

type GatedTool = Tool<unknown, GatedOutput>;
type Approve = (input: unknown, options: { toolCallId: string }) => Promise<ToolApprovalStatus>;

/** Options to spread into `generateText`, `streamText` or an agent. */
export interface GatedSettings {
  model: LanguageModel;
  tools: Record<string, GatedTool>;
  toolApproval: Record<string, Approve>;
}

/** One caller's tools in one conversation. */
export interface GatedTools {
  /** Goes to `convertToModelMessages`. */
  tools: GatedSettings['tools'];
  /**
   * Wraps the model, and adds the tools.
   *
   * The gate then sees each of the model's responses, and can pause a call.
   */
  settingsFor(model: LanguageModel): GatedSettings;
  /**
   * Runs decided calls. Call it before each request.
   *
   * Give it the history. It finds the calls that wait, and runs those that no longer do.
   *
   * The status is `paused` while an approval is undecided or a suspended call is not completed. If the client answered
   * `approved: false`, the approval is cancelled, on the record. `approved: true` counts only if the rules accept the
   * caller as approver.
   */
  resume(messages: readonly ModelMessage[], options?: ResumeOptions): Promise<Resumed>;
}

/**
 * Offers a toolbox to the AI SDK.
 *
 * The tools are compiled for `api`, the API behind its model. Every call goes through the gate.
 */
export function gatedTools(toolbox: Toolbox, api: Api, options: GatedOptions): GatedTools {
  const conversation = openConversation(toolbox, api, options, 'gatedTools');
  const { entries } = conversation.options.compiledList;
  /** The turn of each call that the SDK has yet to execute. */
  const turns = new Map<string, Turn>();
  const toolOf = gatedToolMaker(conversation, turns);
  const byName = <T>(make: (entry: Entry) => T) =>
    Object.fromEntries(entries.map((entry) => [entry.wireName, make(entry)]));
  const tools = byName(toolOf);

  return {
    tools,
    settingsFor: (model) => ({
      model: wrapLanguageModel({
        model: typeof model === 'string' ? (globalThis.AI_SDK_DEFAULT_PROVIDER ?? gateway).languageModel(model) : model,
        middleware: watchResponses(conversation, turns),
      }),
      tools,
      toolApproval: byName(({ wireName }) => approvalOf(wireName, turns)),
    }),
    async resume(messages, resumeOptions = {}) {
      checkResumeOptions(resumeOptions);
      return resume(conversation, turns, messages, resumeOptions.signal);
    },
  };
}

/** The SDK can pause only here, and whether a call must wait is known only once it was sent. So it is sent here. */
function approvalOf(name: string, turns: Map<string, Turn>): Approve {
  return async (input, { toolCallId: id }) => {
    const sent = await turns.get(id)?.answer({ id, name, arguments: input });
    return sent?.waits ? { type: 'user-approval', reason: sent.outcome.text } : undefined;
  };
}

function gatedToolMaker(conversation: Conversation, turns: Map<string, Turn>): (entry: Entry) => GatedTool {
  /** For calls whose response we did not see. Those of one step share their messages. */
  const unseenTurns = new WeakMap<ModelMessage[], Turn>();
  const unpaused = new WeakSet<GatedOutput>();

  return (entry) => ({
    // The schema has no `validate`, so wrong arguments reach the gate, and the record.
    ...declarationOf(entry),
    async execute(input, { toolCallId: id, messages, abortSignal }) {
      const turn = turns.get(id) ?? cached(unseenTurns, messages, () => turnAfter(conversation, messages, abortSignal));
      turns.delete(id);
      const { outcome, waits } = await turn.answer({ id, name: entry.wireName, arguments: input });
      const output = outputOf(outcome);
      if (waits) unpaused.add(output);
      return output;
    },
    toModelOutput({ output }) {
      // An error of `execute` would go to the model. One from here ends the run, and reaches the developer.
      if (unpaused.delete(output)) {
        throw new TypeError(
          `The call to "${entry.wireName}" must wait, and the AI SDK was not set up to pause. Take \`settingsFor\` from gatedTools, and pass \`...settingsFor(model)\` in place of \`model\` and \`tools\`. Keep its \`toolApproval\`, and pass the messages through \`resume\` before each request.`,
        );
      }
      return modelOutputOf(output);
    },
  });
}
