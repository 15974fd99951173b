// Times a run of each framework with toolcrib's adapter, beside one with the framework's own unchecked tools.
// Run `npm run build && node bench/adapters.js`. Each run makes its tools anew, as a request does.
import { setMaxListeners } from 'node:events';
import { createOpenAI } from '@ai-sdk/openai';
import { ChatOpenAICompletions } from '@langchain/openai';
import { Agent, tool as agentsTool, OpenAIResponsesModel, run, setTracingDisabled } from '@openai/agents';
import { tool as aiTool, generateText, isStepCount, jsonSchema } from 'ai';
import { createAgent, tool as langchainTool } from 'langchain';
import OpenAI from 'openai';
import * as aiSdk from '../dist/ai-sdk.js';
import { compileTools } from '../dist/index.js';
import { gateMiddleware } from '../dist/langchain.js';
import * as agents from '../dist/openai-agents.js';
import { toolboxOf } from './contenders/toolcrib.js';
import { fakeModel, script } from './fake-model.js';
import { generateTools, resultOf } from './workload.js';

setTracingDisabled(true);
// LangChain listens to one signal for each call of a turn.
setMaxListeners(0);
const fake = fakeModel();
const client = { apiKey: 'none', baseURL: 'http://127.0.0.1/v1', fetch: fake.fetch };
const chat = () => ({ conversationId: crypto.randomUUID() });

const models = {
  ai: createOpenAI(client).chat('gpt-5'),
  agents: new OpenAIResponsesModel(new OpenAI(client), 'gpt-5'),
  langchain: new ChatOpenAICompletions({ model: 'gpt-5', apiKey: 'none', configuration: client }),
};

const FRAMEWORKS = {
  'AI SDK': {
    api: 'openai-chat',
    own(definitions) {
      const toolOf = ({ description, inputSchema, run }) =>
        aiTool({ description, inputSchema: jsonSchema(inputSchema), execute: run });
      return { model: models.ai, tools: Object.fromEntries(definitions.map((each) => [each.name, toolOf(each)])) };
    },
    async gated(toolbox, api) {
      const { settingsFor, resume } = aiSdk.gatedTools(toolbox, api, chat());
      await resume([{ role: 'user', content: 'Go.' }]);
      return settingsFor(models.ai);
    },
    run: (settings) => generateText({ ...settings, prompt: 'Go.', stopWhen: isStepCount(999) }),
  },
  'OpenAI Agents': {
    api: 'openai-responses',
    own: (definitions) => ({
      model: models.agents,
      tools: definitions.map(({ name, description, inputSchema, run }) =>
        agentsTool({ name, description, parameters: inputSchema, strict: false, execute: run }),
      ),
    }),
    async gated(toolbox, api) {
      const { settingsFor, resume } = agents.gatedTools(toolbox, api, chat());
      await resume('Go.');
      return settingsFor(models.agents);
    },
    run: (settings) => run(new Agent({ name: 'bench', ...settings }), 'Go.', { maxTurns: 999 }),
  },
  LangChain: {
    api: 'openai-chat',
    own: (definitions) => ({
      tools: definitions.map(({ name, description, inputSchema, run }) =>
        langchainTool(run, { name, description, schema: inputSchema }),
      ),
    }),
    gated: (toolbox, api) => ({ middleware: [gateMiddleware(toolbox, api, chat())] }),
    run: (settings) =>
      createAgent({ model: models.langchain, ...settings }).invoke({ messages: 'Go.' }, { recursionLimit: 999 }),
  },
};

const ROWS = [
  { label: '1 read, 20 tools', tools: 20, steps: 1, calls: 1, effect: 'read', rounds: 101 },
  { label: '1 write, 20 tools', tools: 20, steps: 1, calls: 1, effect: 'write', rounds: 101 },
  { label: '1 write, 128 tools', tools: 128, steps: 1, calls: 1, effect: 'write', rounds: 21 },
  { label: '100 reads in one turn', tools: 20, steps: 1, calls: 100, effect: 'read', rounds: 15 },
  { label: '100 writes in one turn', tools: 20, steps: 1, calls: 100, effect: 'write', rounds: 15 },
  { label: '100 turns of one write', tools: 20, steps: 100, calls: 1, effect: 'write', rounds: 7 },
];

const median = (samples) => samples.toSorted((a, b) => a - b)[samples.length >> 1];

async function measure(framework, { tools, steps, calls, effect, rounds }) {
  let ran = 0;
  const definitions = generateTools(tools).map((each) => ({ ...each, run: () => resultOf(ran++) }));
  const toolbox = toolboxOf(definitions, effect);
  const compiled = compileTools(toolbox.tools(), framework.api);
  function bodiesWith(write) {
    const callOf = (serial) => {
      const { name, args } = definitions[serial % tools];
      return { id: `call_${serial}`, name, text: write(name, args) };
    };
    const turnOf = (_, step) => Array.from({ length: calls }, (_, i) => callOf(step * calls + i));
    return script(framework.api, [...Array.from({ length: steps }, turnOf), 'Done.']);
  }
  const asText = (args) => (typeof args === 'string' ? args : JSON.stringify(args));
  const bodies = [
    bodiesWith((_, args) => asText(args)),
    bodiesWith((name, args) => asText(compiled.encode(name, args).arguments)),
  ];
  const sides = [() => framework.own(definitions), () => framework.gated(toolbox, framework.api)];
  const samples = [[], []];
  for (let i = 0; i < 2 * rounds; i++) {
    // Each side goes first in turn.
    const side = (i + (i >> 1)) % 2;
    fake.play(bodies[side]);
    ran = 0;
    const start = process.cpuUsage();
    await framework.run(await sides[side]());
    const { user, system } = process.cpuUsage(start);
    if (ran !== steps * calls) throw new Error(`${ran} handlers ran, and not ${steps * calls}.`);
    samples[side].push((user + system) / 1000);
  }
  const [own, gated] = samples.map(median);
  return `${gated.toPrecision(3)} (${(gated / own).toFixed(2)}x)`;
}

const table = {};
for (const row of ROWS) {
  table[row.label] = {};
  for (const [name, framework] of Object.entries(FRAMEWORKS)) table[row.label][name] = await measure(framework, row);
}
console.log("Median milliseconds of CPU time with the adapter, and their ratio to the framework's own tools");
console.table(table);
