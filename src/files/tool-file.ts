import { withHelp } from '../schema/help.ts';
import { isObject, type JsonObject, own, pointerSteps } from '../schema/json.ts';
import { type FoundTool, findTools, LayoutError, type ParsedDefinition } from '../tool/layouts.ts';
import type { ToolDefinition } from '../tool/tool.ts';
import { type DataFile, FileError, type Position, parseDataFile } from './data-file.ts';

export interface ToolFile {
  definitions: ParsedDefinition[];
  /**
   * Names the providers' own tools.
   *
   * `web_search` is one. They have no definition.
   */
  builtIns: string[];
  /**
   * Locates part of a definition.
   *
   * `definition` is one of `definitions`. `pointer` is a JSON Pointer into it as parsed, whatever the file's layout:
   * `/description`, `/inputSchema/properties/orderId`.
   */
  positionOf(definition: ToolDefinition, pointer?: string): Position;
}

/**
 * Reads tool definitions from JSON or YAML.
 *
 * It is synchronous, and takes any layout that `parseTools` knows.
 */
export function loadTools(path: string | URL): ParsedDefinition[] {
  return readToolFile(path).definitions;
}

/** Reads tool definitions, with their positions in the file. */
export function readToolFile(path: string | URL): ToolFile {
  return withHelp('tools', () => toolFileOf(parseDataFile(path)));
}

export function toolFileOf(file: DataFile): ToolFile {
  const found = toolsIn(file);
  const tools = found.filter((tool) => 'definition' in tool);
  const byDefinition = new Map<ToolDefinition, FoundTool>(tools.map((tool) => [tool.definition, tool]));
  return {
    definitions: tools.map((tool) => tool.definition),
    builtIns: found.flatMap((tool) => ('builtIn' in tool ? tool.builtIn : [])),
    positionOf(definition, pointer = '') {
      const tool = byDefinition.get(definition);
      if (!tool) throw new Error(`This ${definition.name} is not one of the file's own definitions.`);
      const [field = '', ...steps] = pointerSteps(pointer);
      const fieldPath = own(tool.fieldPaths, field);
      if (!fieldPath) return file.positionOf(tool.path);
      // Shorthand lists its parameters without `properties` around them.
      const inShorthand = field === 'inputSchema' && tool.shorthand && steps[0] === 'properties';
      return file.positionOf([...fieldPath, ...(inShorthand ? steps.slice(1) : steps)]);
    },
  };
}

/** Whether a value claims to be an OpenAPI or Swagger document. YAML reads `swagger: 2.0` as a number. */
export function isApiDescription(value: unknown): value is JsonObject {
  if (!isObject(value)) return false;
  const version = value.openapi ?? value.swagger;
  return typeof version === 'number' || (typeof version === 'string' && /^\d/.test(version));
}

function toolsIn(file: DataFile) {
  if (isApiDescription(file.value)) {
    throw new FileError(
      file.positionOf([]),
      "This is an API description. Read it with openapiTools from 'toolcrib/openapi'.",
    );
  }
  try {
    return findTools(file.value);
  } catch (error) {
    throw error instanceof LayoutError ? new FileError(file.positionOf(error.path), error.message) : error;
  }
}
