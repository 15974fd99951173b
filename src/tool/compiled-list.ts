import type { Codec } from '../dialect/codec.ts';
import type { ToolDefinition } from './tool.ts';

/** How one compiled list of tools looks to the model. */
export interface CompiledList {
  /**
   * The very definition that was compiled under this name, and the codec of its arguments.
   *
   * @internal
   */
  find(wireName: string): { definition: ToolDefinition; codec?: Codec } | undefined;
  /** Gives the name that the model sees. */
  wireNameOf(name: string): string | undefined;
}
