import { canonical, type Json } from '../schema/json.ts';
import { uncorrected } from './libraries/uncorrected.ts';
import { sha256 } from './sha256.ts';
import type { ToolDefinition } from './tool.ts';

const fingerprints = new WeakMap<ToolDefinition, string>();

/** Changes when anything that a model or a reviewer relies on does. Key order is no change. */
export function fingerprintOf(definition: ToolDefinition): string {
  let fingerprint = fingerprints.get(definition);
  if (!fingerprint) {
    const { name, description, inputSchema, outputSchema, effect, examples, httpOperation } = definition;
    const reliedOn = {
      name,
      description,
      inputSchema: uncorrected(inputSchema),
      outputSchema: outputSchema && uncorrected(outputSchema),
      effect,
      examples,
      ...(httpOperation && { httpOperation }),
    };
    fingerprint = sha256(canonical(reliedOn as Json)).slice(0, 32);
    fingerprints.set(definition, fingerprint);
  }
  return fingerprint;
}
