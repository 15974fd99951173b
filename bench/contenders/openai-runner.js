import OpenAI from 'openai';

export function prepare({ definitions, fetch, maxSteps }) {
  const client = new OpenAI({ apiKey: 'none', fetch });
  const tools = definitions.map(({ name, description, inputSchema, run }) => ({
    type: 'function',
    function: { name, description, parameters: inputSchema, parse: JSON.parse, function: run },
  }));
  return (prompt) =>
    client.chat.completions
      .runTools(
        { model: 'gpt-5', tools, messages: [{ role: 'user', content: prompt }] },
        { maxChatCompletions: maxSteps },
      )
      .finalContent();
}
