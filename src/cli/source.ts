import type { Position } from '../files/data-file.ts';
import type { ParsedDefinition } from '../tool/layouts.ts';
import type { SetAside, ToolDefinition } from '../tool/tool.ts';
import type { Toolbox } from '../toolbox/types.ts';
import { isModule } from './find-config.ts';
import { warn } from './output.ts';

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

export async function openSource(name: string): Promise<Source> {
  if (/^(https?:\/\/|mcp:)/i.test(name)) {
    const { openMcpSource } = await import('./mcp-source.ts');
    return openMcpSource(name);
  }
  if (isModule(name)) {
    const { loadConfig } = await import('./config.ts');
    const { toolbox } = await loadConfig(name);
    return {
      name,
      definitions: toolbox.tools({ all: true }),
      setAside: toolbox.setAside,
      toolbox,
      close: () => toolbox.close(),
    };
  }
  const { readToolFile } = await import('../files/tool-file.ts');
  const { builtIns, ...file } = readToolFile(name);
  if (builtIns.length) warn(`${name}: left out the provider's own tools: ${builtIns.join(', ')}`);
  return { name, setAside: [], ...file };
}
