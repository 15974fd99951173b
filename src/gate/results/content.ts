import { refuseUnknownFields } from '../../schema/unknown-fields.ts';

/** A part of a result, in the shape that MCP gives it. `data` and `blob` are base64. */
export type ContentBlock =
  | { type: 'text'; text: string }
  | { type: 'image' | 'audio'; data: string; mimeType: string }
  | { type: 'resource'; resource: { uri: string; mimeType?: string } & ({ text: string } | { blob: string }) }
  | { type: 'resource_link'; uri: string; name: string; description?: string; mimeType?: string };

// Registered symbols, so that another copy of this package recognises these values too.
const CONTENT = Symbol.for('toolcrib.content');
const TOOL_ERROR = Symbol.for('toolcrib.ToolError');

/** A result that is made of content blocks. */
export interface ToolContent {
  blocks: readonly ContentBlock[];
  data?: unknown;
}

/**
 * Lets a handler return images and other blocks. `data` is the structured result, which `outputSchema` describes;
 * the model reads it too, unless a text block already says the same.
 */
export function toolContent(blocks: readonly ContentBlock[], data?: unknown): ToolContent {
  return Object.defineProperty({ blocks, data }, CONTENT, { value: true });
}

export function isToolContent(value: unknown): value is ToolContent {
  return typeof value === 'object' && value !== null && CONTENT in value;
}

/** A refusal whose message is meant for the model. From a write, it also says that nothing was changed. */
export class ToolError extends Error {
  override name = 'ToolError';
  /** The write may have taken effect all the same, so it ends as `interrupted`. */
  readonly mayHaveApplied: boolean;
  /** Nothing was sent or accepted, so the call ends as `not_run` and spends neither its key nor its approval. */
  readonly notRun: boolean;

  constructor(message?: string, options: ErrorOptions & { mayHaveApplied?: boolean; notRun?: boolean } = {}) {
    super(message, options);
    refuseUnknownFields(options, ['cause', 'mayHaveApplied', 'notRun'], 'The ToolError');
    this.mayHaveApplied = Boolean(options.mayHaveApplied);
    this.notRun = Boolean(options.notRun) && !this.mayHaveApplied;
  }

  get [TOOL_ERROR](): true {
    return true;
  }
}

export function isToolError(error: unknown): error is ToolError {
  return typeof error === 'object' && error !== null && TOOL_ERROR in error;
}
