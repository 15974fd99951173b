// The tools that the official conformance suite expects of a server, and a write for the Python client to confirm.
import { createToolbox, defineTool, ToolError, toolContent } from 'toolcrib';
import { sqliteStore } from 'toolcrib/store';

const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';
const WAV = 'UklGRiYAAABXQVZFZm10IBAAAAABAAEAQB8AAIA+AAACABAAZGF0YQIAAAAAAA==';
const image = { type: 'image', data: PNG, mimeType: 'image/png' };
const resource = { type: 'resource', resource: { uri: 'test://note', mimeType: 'text/plain', text: 'A note.' } };
const string = { type: 'string' };

const tool = (name, run, more = {}) =>
  defineTool({ name, description: `The tool ${name}.`, effect: 'read', inputSchema: {}, run, ...more });

const tools = [
  tool('test_simple_text', () => 'Some text.'),
  tool('test_image_content', () => toolContent([image])),
  tool('test_audio_content', () => toolContent([{ type: 'audio', data: WAV, mimeType: 'audio/wav' }])),
  tool('test_embedded_resource', () => toolContent([resource])),
  tool('test_multiple_content_types', () => toolContent([{ type: 'text', text: 'Three kinds.' }, image, resource])),
  tool('test_error_handling', () => Promise.reject(new ToolError('This tool always refuses.'))),
  tool('test_tool_with_progress', (_, { progress }) => {
    for (const step of [0, 50, 100]) progress({ progress: step, total: 100 });
  }),
  tool('test_tool_with_logging', async (_, { context }) => {
    for (const line of ['Started', 'Working', 'Done']) await context.log('info', line);
  }),
  tool(
    'test_sampling',
    ({ prompt }, { context }) => {
      const messages = [{ role: 'user', content: { type: 'text', text: prompt } }];
      return context.send({ method: 'sampling/createMessage', params: { messages, maxTokens: 100 } });
    },
    { inputSchema: { prompt: 'string' } },
  ),
  tool(
    'test_elicitation',
    ({ message }, { context }) => {
      const requestedSchema = { type: 'object', properties: { username: string, email: string } };
      return context.send({ method: 'elicitation/create', params: { message, requestedSchema } });
    },
    { inputSchema: { message: 'string' } },
  ),
  tool('json_schema_2020_12_tool', (args) => args, {
    inputSchema: {
      $schema: 'https://json-schema.org/draft/2020-12/schema',
      type: 'object',
      $defs: { address: { type: 'object', properties: { street: string, city: string } } },
      properties: { name: string, address: { $ref: '#/$defs/address' } },
      additionalProperties: false,
    },
  }),
  tool('pay', ({ cents }) => ({ paid: cents }), {
    effect: 'write',
    inputSchema: { cents: 'integer' },
    outputSchema: { type: 'object', properties: { paid: { type: 'integer' } }, required: ['paid'] },
  }),
];

export const mcp = { confirm: true, context: (call) => call.mcp };

export default createToolbox({ tools, store: sqliteStore(':memory:') });
