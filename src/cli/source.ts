import { isModule } from './find-config.ts';
import { warn } from './output.ts';
import type { Source } from './source-type.ts';

export type { Source };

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
  const [{ parseDataFile }, { isApiDescription, toolFileOf }, { isClientConfig }] = await Promise.all([
    import('../files/data-file.ts'),
    import('../files/tool-file.ts'),
    import('../mcp/consume/config/servers.ts'),
  ]);
  const data = parseDataFile(name);
  if (isApiDescription(data.value)) return (await import('./openapi-source.ts')).openApiSource(name, data);
  if (isClientConfig(data.value)) return (await import('./mcp-source.ts')).openClientConfig(name);
  const { builtIns, ...file } = toolFileOf(data);
  if (builtIns.length) warn(`${name}: left out the provider's own tools: ${builtIns.join(', ')}`);
  return { name, setAside: [], ...file };
}
