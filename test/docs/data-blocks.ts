import { join } from 'node:path';
import { loadTools, readDataFile } from 'toolcrib/files';
import { openapiTools } from 'toolcrib/openapi';
import { loadPolicy } from 'toolcrib/policy';
import { loadCases } from 'toolcrib/review';
import { expect } from 'vitest';
import { readServers } from '../../src/mcp/consume/config/servers.ts';

/** Gives a saved YAML or JSON block to the reader of its format, which its top-level keys tell. */
export async function loadData({ file, code }, folder, markdown) {
  const path = join(folder, file);
  const { value } = readDataFile(path);
  const has = (...keys) => keys.some((key) => key in value);

  if (has('openapi', 'swagger')) {
    const tools = await openapiTools(path, { baseURL: 'http://127.0.0.1' });
    expect(tools.setAside, code).toEqual([]);
  } else if (has('mcpServers')) {
    // The public `mcpTools` would start the servers.
    const warnings = [];
    await readServers(path, (warning) => warnings.push(warning));
    expect(warnings, code).toEqual([]);
  } else if (has('rules', 'limits', 'inject', 'provenance')) {
    loadPolicy(path);
  } else if (value.cases?.[0]?.prompt) {
    loadCases(path);
  } else if (has('cases')) {
    // A policy's cases can be read only with the toolbox that they are for.
    expect(markdown).toContain(`\n$ npx toolcrib policy test ${file}`);
  } else {
    expect(loadTools(path), code).not.toEqual([]);
  }
}
