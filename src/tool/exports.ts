export type { Json, JsonObject } from '../schema/json.ts';
export type {
  Caller,
  Context,
  Effect,
  Handler,
  Progress,
  Register,
  RunContext,
  SetAside,
  Tool,
  ToolDefinition,
  ToolSource,
} from './tool.ts';
