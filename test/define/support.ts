import { createToolbox, defineTool } from 'toolcrib';

/** A read that returns its arguments, unless `fields` say otherwise. */
export const define = (fields) =>
  defineTool({
    name: 'get_order',
    description: 'Return one order.',
    effect: 'read',
    inputSchema: {},
    run: (args) => args,
    ...fields,
  });

export const call = (tool, args, options = {}) =>
  createToolbox({ tools: [tool], ...options }).call({ name: tool.name, arguments: args });

/** The fingerprint that a call of the tool leaves on the record. */
export async function fingerprintOf(tool) {
  const toolbox = createToolbox({ tools: [tool] });
  await toolbox.call({ name: tool.name, arguments: {} });
  return (await toolbox.audit.list())[0].fingerprint;
}
