// The worker is told which build to measure.
const dist = process.env.TOOLCRIB_DIST ?? '../../dist';
const [{ compileTools, createToolbox, defineTool, memoryStore, runLoop }, models] = await Promise.all(
  ['index', 'models'].map((entry) => import(`${dist}/${entry}.js`)),
);

export function toolboxOf(definitions, effect = 'read', deferred = false) {
  const tools = definitions.map(({ name, description, inputSchema, run }) =>
    defineTool({ name, description, inputSchema, effect, run }),
  );
  return createToolbox({
    // The root entry of 0.1.0 has no memoryStore, which is its default.
    store: memoryStore?.(),
    tools,
    deferred,
    rules: effect === 'write' ? [{ tools: '*', action: 'allow' }] : [],
  });
}

const MODELS = {
  anthropic: models.anthropic,
  'openai-responses': models.openaiResponses,
  'openai-chat': models.openaiChat,
};
const modelOf = (api, fetch) => MODELS[api]({ model: 'fake', apiKey: 'none', fetch });

export function prepare({ api, definitions, fetch, maxSteps, effect, deferred }) {
  const toolbox = toolboxOf(definitions, effect, deferred);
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
