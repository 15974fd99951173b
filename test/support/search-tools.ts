import { defineTool } from 'toolcrib';

export const tool = (name, description = '', inputSchema = { type: 'object' }) =>
  defineTool({ name, description, inputSchema, effect: 'read', run() {} });

export const namesOf = async (toolbox, query, options?) =>
  (await toolbox.search(query, options)).map(({ name }) => name);
