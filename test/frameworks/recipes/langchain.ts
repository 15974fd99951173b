import { tool } from 'langchain';
import { type CallOptions, compileTools, type Toolbox } from 'toolcrib';

export function langchainTools(toolbox: Toolbox, { caller, context }: CallOptions) {
  const compiled = compileTools(toolbox.tools({ caller }), 'openai-chat');
  return compiled.entries.map(({ wireName, description }, i) =>
    tool(
      async (input, { signal, toolCall }) => {
        const decoded = compiled.decode({ name: wireName, arguments: input });
        if (!decoded.ok) return decoded.error;
        const call = { name: decoded.name, arguments: decoded.args, id: toolCall?.id };
        return (await toolbox.call(call, { caller, context, signal })).text;
      },
      {
        name: wireName,
        description,
        schema: { type: 'object' }, // toolcrib validates, and tells the model which field is wrong
        extras: { providerToolDefinition: compiled.tools[i] }, // sent as it is, with its own `strict`
      },
    ),
  );
}
