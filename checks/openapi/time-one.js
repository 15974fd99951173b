// Times one contender on one document. Imports and the parsing of the file are not counted.
import { readFileSync } from 'node:fs';

async function toolcrib(query) {
  const { createToolbox } = await import('../../dist/index.js');
  const { openapiTools } = await import('../../dist/openapi.js');
  const { memoryStore } = await import('../../dist/store.js');
  // The first search imports the ranking code.
  await createToolbox({ tools: [] }).search('');
  return async (document) => {
    const tools = await openapiTools(document, { baseURL: 'http://127.0.0.1' });
    const toolbox = createToolbox({ tools, store: memoryStore(), deferred: true });
    if (query && !(await toolbox.search(query)).length) throw new Error('The search found nothing.');
    return tools.length;
  };
}

const CONTENDERS = {
  toolcrib: () => toolcrib(),
  'toolcrib, and one search': () => toolcrib('list the subscriptions'),
  async '@ivotoby/openapi-mcp-server'() {
    const { OpenAPISpecLoader } = await import('@ivotoby/openapi-mcp-server');
    return (document) => new OpenAPISpecLoader({ verbose: false }).parseOpenAPISpec(document).size;
  },
  async 'openapi-mcp-generator'() {
    const { getToolsFromOpenApi } = await import('openapi-mcp-generator');
    // Without `dereference`, it leaves out every parameter that is a reference.
    return async (document) => (await getToolsFromOpenApi(document, { dereference: true })).length;
  },
};

const [contender, file] = process.argv.slice(2);
const run = await CONTENDERS[contender]();
const document = JSON.parse(readFileSync(file, 'utf8'));
globalThis.gc();
const before = process.cpuUsage();
const tools = await run(document);
const { user, system } = process.cpuUsage(before);
console.log(JSON.stringify({ tools, ms: (user + system) / 1000 }));
