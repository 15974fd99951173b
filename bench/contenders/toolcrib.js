import { compileTools, createToolbox, defineTool, memoryStore, runLoop } from '../../dist/index.js';
import { anthropic, openaiResponses } from '../../dist/models.js';

export function toolboxOf(definitions, effect = 'read') {
  const tools = definitions.map(({ name, description, inputSchema, run }) =>
    defineTool({ name, description, inputSchema, effect, run }),
  );
  return createToolbox({
    store: memoryStore(),
    tools,
    rules: effect === 'write' ? [{ tools: '*', action: 'allow' }] : [],
  });
}

const modelOf = (api, fetch) =>
  ({ anthropic, 'openai-responses': openaiResponses })[api]({ model: 'fake', apiKey: 'none', fetch });

export function prepare({ api, definitions, fetch, maxSteps, effect }) {
  const toolbox = toolboxOf(definitions, effect);
  const model = modelOf(api, fetch);
  return async (prompt) => (await runLoop({ model, toolbox, prompt, maxSteps })).text;
}

/** A model writes its calls to fit the schema that it was sent, and ours are rewritten. */
export function encoderFor(definitions, api) {
  const compiled = compileTools(
    definitions.map(({ args, ...definition }) => definition),
    api,
  );
  return (name, args) => compiled.encode(name, args).arguments;
}

export async function pause({ api, definitions, fetch }, prompt) {
  const toolbox = createToolbox({ store: memoryStore(), tools: toolboxOf(definitions, 'write').tools() });
  const model = modelOf(api, fetch);
  const { pending, conversation } = await runLoop({ model, toolbox, prompt });
  await toolbox.approvals.approve(pending[0].approvalId, { by: { id: 'reviewer' } });
  const saved = JSON.stringify(conversation);
  return () => runLoop({ model, toolbox, conversation: JSON.parse(saved) });
}
