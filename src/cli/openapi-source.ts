import type { DataFile } from '../files/data-file.ts';
import { readDefinitions } from '../openapi/definitions.ts';
import { ApiDocument } from '../openapi/document.ts';
import { placeOf } from '../openapi/places.ts';
import type { Source } from './source-type.ts';

/** The tools that `openapiTools` would make of an API description. */
export function openApiSource(name: string, file: DataFile): Source {
  const document = new ApiDocument(file.value, name);
  const { definitions, setAside } = readDefinitions(document);
  // Only reading a schema shows whether its tool must be set aside.
  for (const { definition } of definitions) void definition.inputSchema;
  const unusable = new Set(setAside.map((each) => each.name));
  const usable = new Map(
    definitions.filter((each) => !unusable.has(each.definition.name)).map((each) => [each.definition.name, each]),
  );
  return {
    name,
    definitions: Array.from(usable.values(), ({ definition }) => definition),
    setAside,
    positionOf(definition, pointer = '') {
      const found = usable.get(definition.name);
      return file.positionOf(found ? placeOf(document, found, pointer) : []);
    },
  };
}
