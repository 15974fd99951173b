// The values that pass between the stages of a call. None of them is changed once it is made.

import type { JsonObject } from '../../schema/json.ts';
import type { Caller, Tool } from '../../tool/tool.ts';
import type { Approval } from '../approvals/types.ts';
import type { Reply } from '../outcome.ts';
import type { Ruling } from '../policy/rules.ts';
import type { Notes } from '../provenance/types.ts';
import type { Secrets } from '../secrets/secrets.ts';
import type { GateState } from '../state.ts';
import type { GateOptions, ToolCall } from '../types.ts';

/** The most characters that a record keeps of a name or an id, and of a reason or an error. */
export const MAX_NAME = 200;
export const MAX_REASON = 8000;

/** The most repairs, and the most wrong fields, that a record names. */
export const MAX_LISTED = 20;

/** One delivery of a call, valid or not. */
export interface Call {
  readonly gate: GateState;
  /** As it came, with any secrets. */
  readonly request: ToolCall;
  readonly options: GateOptions;
  readonly caller: Caller;
  /** The caller as JSON, without secrets. */
  readonly storedCaller: Caller;
  /** The key that was given, or else a new one. */
  readonly key: string;
  readonly callId: string | undefined;
  readonly conversationId: string | undefined;
  /** The author's name for the tool; for an unknown one, the name that was asked for. */
  readonly name: string;
  readonly tool?: Tool;
  readonly secrets: Secrets;
  /** The arguments without secrets. Missing if they could not be read well enough to find those. */
  readonly shownArgs?: JsonObject;
  /** Recorded in place of `shownArgs`, if those are missing. */
  readonly argsLength?: number;
  readonly repairs?: { path: string; kind: string }[];
}

/** A call that names a tool, with arguments that fit its schema. */
export interface ValidCall extends Call {
  readonly tool: Tool;
  readonly args: JsonObject;
  readonly shownArgs: JsonObject;
  /** Whether `args` has a secret field. */
  readonly hasSecrets: boolean;
  /** The digest for its claim, if a door has worked that out already. */
  readonly digest?: string;
  readonly refusal?: undefined;
}

export type Prepared = ValidCall | (Call & { readonly refusal: Ending });

/** What the gate had found out about a call when it decided. It goes on the record. */
export interface Basis {
  /** In place of the call's own, if it joined an approval. */
  readonly key?: string;
  /** In place of the call's own, if the schema's transform or the result had more. */
  readonly secrets?: Secrets;
  readonly ruling?: Ruling;
  /** With its status at that time. */
  readonly approval?: Approval;
  /** The name of the check that stopped the call. */
  readonly stoppedBy?: string;
  /** What the checks found out. */
  readonly notes?: Notes;
}

/** How a call ends: all that its outcome and its record are made from. */
export interface Ending {
  readonly reply: Reply;
  readonly basis?: Basis;
  /** The text for the record and for events, if it is not just the reply's text without the known secrets. */
  readonly recordedText?: string;
  /** What was thrown. The model is given only `reference`, by which the record of an unexpected error is found. */
  readonly thrown?: { error: unknown; reference?: string };
  /** Its text has been through the toolbox's masks, with the handler's result. */
  readonly isMasked?: boolean;
  readonly replayed?: true;
  readonly durationMs?: number;
  /** How often a read was tried. */
  readonly attempts?: number;
}
