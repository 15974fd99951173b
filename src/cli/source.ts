import type { SetAside, ToolDefinition } from '../tool/tool.ts';
import type { Toolbox } from '../toolbox/types.ts';

/** The definitions behind a SOURCE argument. */
export interface Source {
  /** As the user wrote it. */
  name: string;
  /** Those from a file or a server may be broken, and may carry `readOnlyHint`. */
  definitions: readonly (ToolDefinition & { readOnlyHint?: boolean })[];
  /** Tools that the source names but has no usable definition for. */
  setAside: readonly SetAside[];
  /** For a file: where a definition is written, or a part of it such as `/inputSchema/properties/id`. */
  positionOf?(definition: ToolDefinition, pointer?: string): { file: string; line: number; column: number };
  /** For a config. */
  toolbox?: Toolbox;
  close?(): Promise<void>;
}

export async function openSource(name: string | undefined, configOption: string | undefined): Promise<Source> {
  if (name !== undefined && /^(https?:\/\/|mcp:)/i.test(name)) {
    return (await import('./mcp-source.ts')).openMcpSource(name);
  }
  const { findConfig, loadConfig } = await import('./config.ts');
  const path = name ?? configOption ?? findConfig();
  const { toolbox } = await loadConfig(path);
  return {
    name: path,
    definitions: toolbox.tools(),
    setAside: toolbox.setAside,
    toolbox,
    close: () => toolbox.close(),
  };
}
