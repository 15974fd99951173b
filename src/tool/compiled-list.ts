import type { Codec } from '../dialect/codec.ts';
import type { ToolDefinition } from './tool.ts';

/** How one compiled list of tools looks to the model. */
export interface CompiledList {
  /** The very definition that was compiled under this name, and the codec of its arguments. */
  find(wireName: string): { definition: ToolDefinition; codec?: Codec } | undefined;
  wireNameOf(name: string): string | undefined;
}
