import type { FunctionTool } from '@openai/agents';
import { type CallOptions, compileTools, type Toolbox } from 'toolcrib';

export function agentsTools(toolbox: Toolbox, { caller, context }: CallOptions): FunctionTool[] {
  const compiled = compileTools(toolbox.tools({ caller }), 'openai-responses');
  return compiled.entries.map(({ wireName, description, schema, strict }) => ({
    type: 'function',
    name: wireName,
    description,
    parameters: schema as FunctionTool['parameters'],
    strict,
    isEnabled: async () => true,
    needsApproval: async () => false, // the gate decides
    async invoke(_run, input, details) {
      const decoded = compiled.decode({ name: wireName, arguments: input });
      if (!decoded.ok) return decoded.error;
      const call = { name: decoded.name, arguments: decoded.args, id: details?.toolCall?.callId };
      return (await toolbox.call(call, { caller, context, signal: details?.signal })).text;
    },
  }));
}
