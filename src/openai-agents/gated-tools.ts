import type {
  Agent,
  AgentInputItem,
  FunctionTool,
  Model,
  RunState,
  ToolOutputImage,
  ToolOutputText,
} from '@openai/agents';
import { dataUrl } from '../api/fields.ts';
import type { Api, Entry } from '../dialect/entry.ts';
import { type Conversation, cancelApprovals, type GatedOptions, openConversation } from '../frameworks/conversation.ts';
import { checkResumeOptions, type ResumeOptions, resumeTurn } from '../frameworks/resume.ts';
import { type Sent, Turn } from '../frameworks/turn.ts';
import type { Outcome, Pending } from '../gate/outcome.ts';
import { replyOf } from '../toolbox/turn-calls.ts';
import type { Toolbox } from '../toolbox/types.ts';
import { callOf, historyOf } from './history.ts';
import { watchedModel } from './model.ts';

/** Options to spread into an `Agent`. */
export interface GatedSettings {
  model: Model;
  tools: FunctionTool[];
}

export interface Resumed {
  /** `paused`: don't run the agent yet. */
  status: 'continue' | 'paused';
  pending: Pending[];
}

/** A `RunState`, whatever its context and its agent. */
type AnyState = Pick<RunState<unknown, Agent>, 'getInterruptions' | 'history'>;

/** One caller's tools in one conversation. */
export interface GatedTools {
  /**
   * Wraps the model, and adds the tools.
   *
   * The gate then sees each of the model's responses.
   */
  settingsFor(model: Model | string): GatedSettings;
  /**
   * Runs decided calls. Call it before each run.
   *
   * Give it the input of the run. For a state, it finds the calls that wait, and runs those that no longer do. Any
   * other input is a new message, which cancels the approvals that the conversation waited for.
   */
  resume(input: string | readonly AgentInputItem[] | AnyState, options?: ResumeOptions): Promise<Resumed>;
}

/**
 * Offers a toolbox to the OpenAI Agents SDK.
 *
 * The tools are compiled for `api`, the API behind its model. Every call goes through the gate.
 */
export function gatedTools(toolbox: Toolbox, api: Api, options: GatedOptions): GatedTools {
  const conversation = openConversation(toolbox, api, options, 'gatedTools');
  /** The turn of each call that the SDK has yet to invoke or pause on. */
  const turns = new Map<string, Turn>();
  const tools = conversation.options.compiledList.entries.map((entry) => gatedTool(entry, turns));

  return {
    settingsFor: (model) => ({ model: watchedModel(conversation, turns, model), tools: [...tools] }),
    async resume(input, resumeOptions = {}) {
      checkResumeOptions(resumeOptions);
      if (typeof (input as AnyState | undefined)?.getInterruptions === 'function')
        return resume(conversation, tools, turns, input as State, resumeOptions.signal);
      if (typeof input !== 'string' && !Array.isArray(input)) {
        throw new TypeError("resume takes what you will pass to `run`: text, a list of items, or a result's `state`.");
      }
      await cancelApprovals(conversation);
      return { status: 'continue', pending: [] };
    },
  };
}

// A plain object, since the SDK's `tool()` would rewrite a strict schema a second time.
function gatedTool({ wireName: name, description, schema, strict }: Entry, turns: Map<string, Turn>): FunctionTool {
  const notResumed = () =>
    new TypeError(
      `The gate has not let this call to "${name}" go on. Make the agent with \`...settingsFor(model)\`, and run a state only after \`resume(state)\` has given 'continue'.`,
    );
  function answer(id: string | undefined, args: unknown): Promise<Sent> {
    const turn = id === undefined ? undefined : turns.get(id);
    if (id === undefined || !turn) throw notResumed();
    return turn.answer({ id, name, arguments: args });
  }

  return {
    type: 'function',
    name,
    description,
    parameters: schema as FunctionTool['parameters'],
    strict,
    isEnabled: async () => true,
    // The SDK can pause only here, and whether a call must wait is known only once it was sent. So it is sent here.
    async needsApproval(_run, args, id) {
      const { waits } = await answer(id, args);
      if (waits) turns.delete(id as string);
      return waits;
    },
    async invoke(_run, text, details) {
      const id = details?.toolCall?.callId;
      const { outcome, waits } = await answer(id, JSON.parse(text));
      turns.delete(id as string);
      if (waits) throw notResumed();
      return outputOf(outcome);
    },
  };
}

function outputOf(outcome: Outcome): string | (ToolOutputText | ToolOutputImage)[] {
  const { text, images } = replyOf(outcome);
  if (!images) return text;
  return [{ type: 'text', text }, ...images.map((image) => ({ type: 'image' as const, image: dataUrl(image) }))];
}

type State = RunState<unknown, Agent>;

async function resume(
  conversation: Conversation,
  tools: readonly FunctionTool[],
  turns: Map<string, Turn>,
  state: State,
  signal: AbortSignal | undefined,
): Promise<Resumed> {
  const paused = state.getInterruptions().flatMap((item) => {
    const { rawItem, agent } = item;
    if (
      rawItem.type !== 'function_call' ||
      !tools.some((tool) => tool.name === item.name && agent.tools.includes(tool))
    )
      return [];
    const question = { toolName: rawItem.name, callId: rawItem.callId, agent };
    return { item, call: callOf(rawItem), approved: state._context.isToolApproved(question) };
  });
  // The state shows neither what the server keeps, nor the history of an agent that runs as a tool.
  const isPartial =
    Boolean(state._previousResponseId ?? state._conversationId) ||
    paused.some(({ item }) => item.agent !== state.currentAgent);
  const calls = paused.map(({ call }) => call);
  // The item's own id, unlike that of its call, is not on the record.
  const secretOf = ({ id }: { id: string }) => paused.find(({ call }) => call.id === id)?.item.rawItem.id;
  const history = historyOf(state.history);
  const turn = new Turn(conversation, { history, isPartial, calls, isResumed: true, secretOf, signal });
  const { isPaused, pending, sent } = await resumeTurn(conversation, turn, paused);

  for (const { item, call, approved } of paused) {
    const outcome = sent.get(call.id)?.outcome;
    // The SDK would say that a declined call was rejected, though it may have run before.
    if (approved === false && outcome && outcome.status !== 'not_run') state.reject(item, { message: outcome.text });
  }
  // A run puts the new results in the state, and pauses again on the calls that wait, unless they were approved there.
  const hasNews = paused.some(({ call, approved }) => approved !== false && sent.get(call.id)?.waits === false);
  const canPause = paused.every(({ call, approved }) => !approved || !sent.get(call.id)?.waits);
  if (isPaused && !(hasNews && canPause)) return { status: 'paused', pending };
  for (const { item, call, approved } of paused) {
    turns.set(call.id, turn);
    // To the SDK this only means "call invoke", which gives it the outcome.
    if (approved === undefined && sent.get(call.id)?.waits === false) state.approve(item);
  }
  return { status: 'continue', pending: [] };
}
