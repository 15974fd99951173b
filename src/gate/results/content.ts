import { refuseUnknownFields } from '../../schema/unknown-fields.ts';

/**
 * A part of a result, in the shape that MCP gives it.
 *
 * `data` and `blob` are base64.
 */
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
 * Lets a handler return images and other blocks.
 *
 * `data` is the structured result, which `outputSchema` describes. The model reads it too, unless a text block already
 * says the same.
 */
export function toolContent(blocks: readonly ContentBlock[], data?: unknown): ToolContent {
  return Object.defineProperty({ blocks, data }, CONTENT, { value: true });
}

export function isToolContent(value: unknown): value is ToolContent {
  return typeof value === 'object' && value !== null && CONTENT in value;
}

/**
 * Throw `new ToolError(message, options)` for a failure that the model reads. From a write, it means that nothing
 * changed.
 *
 * Say what to try next.
 */
export class ToolError extends Error {
  override name = 'ToolError';
  /**
   * Ends a write as `interrupted`.
   *
   * Set it when the write may have taken effect all the same.
   */
  readonly mayHaveApplied: boolean;
  /**
   * Ends the call as `not_run`.
   *
   * Set it when nothing was sent or accepted. The call then spends neither its key nor its approval.
   */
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
