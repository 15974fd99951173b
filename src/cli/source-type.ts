import type { Position } from '../files/data-file.ts';
import type { ParsedDefinition } from '../tool/layouts.ts';
import type { SetAside, ToolDefinition } from '../tool/tool.ts';
import type { Toolbox } from '../toolbox/types.ts';

/** The definitions behind a SOURCE argument. */
export interface Source {
  /** As the user wrote it. */
  name: string;
  /** Those from a file or a server may be broken. */
  definitions: readonly ParsedDefinition[];
  /** Tools that the source names but has no usable definition for. */
  setAside: readonly SetAside[];
  /** For a file: where a definition is written, or a part of it such as `/inputSchema/properties/id`. */
  positionOf?(definition: ToolDefinition, pointer?: string): Position;
  /** For a config. */
  toolbox?: Toolbox;
  close?(): Promise<void>;
}
