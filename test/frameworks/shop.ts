import { createToolbox, defineTool, memoryStore, ToolError, toolContent } from 'toolcrib';

export const caller = { id: 'user-7' };
export const reviewer = { by: { id: 'reviewer-1' } };

/** A toolbox with a name, an optional field and a map that strict mode has to rewrite. `ran` lists its handlers' runs. */
export function shop(options = {}) {
  const ran = [];
  const tool = (name, effect, properties, required, run) =>
    defineTool({
      name,
      description: `The ${name} tool.`,
      effect,
      inputSchema: { type: 'object', properties, required },
      run(args, call) {
        ran.push([name, args]);
        return run(args, call);
      },
    });
  const text = { type: 'string' };
  const tools = [
    tool(
      'orders.find',
      'read',
      { town: text, limit: { type: 'integer', minimum: 1 }, tags: { type: 'object', additionalProperties: text } },
      ['town'],
      ({ town }, { caller, context }) => {
        if (town === 'Atlantis') throw new ToolError('We do not deliver to Atlantis.');
        if (town === 'Crash') throw new Error('postgres://app:hunter2@db');
        return { orders: ['A-1'], for: caller.id, region: context?.region };
      },
    ),
    tool('refund', 'write', { amount: { type: 'number' } }, ['amount'], ({ amount }) => `Refunded ${amount}.`),
    tool('photo', 'read', {}, [], () => toolContent([{ type: 'image', mimeType: 'image/png', data: 'iVBORw0KGgo=' }])),
  ];
  const toolbox = createToolbox({ store: memoryStore(), tools, ...options });
  const outcomesOnRecord = async () => (await toolbox.audit.list()).reverse().map(({ outcome }) => outcome);
  return { toolbox, ran, outcomesOnRecord };
}

export const FIND_AS_WRITTEN = { town: 'Whitby', limit: null, tags: [{ key: 'size', value: 'large' }] };
export const FIND_AS_MEANT = { town: 'Whitby', tags: { size: 'large' } };
