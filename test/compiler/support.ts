import { compileTools } from 'toolcrib';

export const APIS = ['anthropic', 'openai-responses', 'openai-chat', 'gemini', 'bedrock', 'ollama'];

/** An object in which every property is required, unless `more` says otherwise. */
export const object = (properties, more = {}) => ({
  type: 'object',
  properties,
  required: Object.keys(properties),
  ...more,
});

/** One tool, compiled alone. */
export function compile(inputSchema, api = 'openai-responses', options = {}) {
  const compiled = compileTools([{ name: 'tool', description: 'A tool.', inputSchema }], api, options);
  return {
    ...compiled,
    ...compiled.entries[0],
    codes: compiled.notes.map(({ code }) => code),
    encode: (args) => compiled.encode('tool', args).arguments,
    decode: (args) => compiled.decode({ name: 'tool', arguments: args }),
  };
}
