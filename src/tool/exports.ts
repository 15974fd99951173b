export type { FromSchema } from '../schema/infer.ts';
export type { Json, JsonObject } from '../schema/json.ts';
export { type Binding, bindTools } from './bind-tools.ts';
export { defineTool, type ToolSpec } from './define-tool.ts';
export { type ParsedDefinition, parseTools } from './layouts.ts';
export type { ArgsOf, SchemaInput } from './schema-types.ts';
export type {
  Caller,
  Context,
  Effect,
  Handler,
  Progress,
  Register,
  RunContext,
  SetAside,
  Suspended,
  Tool,
  ToolDefinition,
  ToolSource,
} from './tool.ts';
