import Anthropic from '@anthropic-ai/sdk';
import { betaTool } from '@anthropic-ai/sdk/helpers/beta/json-schema';

export function prepare({ definitions, fetch, maxSteps }) {
  const client = new Anthropic({ apiKey: 'none', fetch });
  // A result must be text or content blocks.
  const tools = definitions.map(({ name, description, inputSchema, run }) =>
    betaTool({ name, description, inputSchema, run: (args) => JSON.stringify(run(args)) }),
  );
  // Without `thread: false` the history stays on the server, which is other work than the rest do.
  const settings = { model: 'fake', max_tokens: 4096, max_iterations: maxSteps, thread: false, tools };
  return async (prompt) => {
    const { content } = await client.beta.messages.toolRunner({
      ...settings,
      messages: [{ role: 'user', content: prompt }],
    });
    return content[0].text;
  };
}
