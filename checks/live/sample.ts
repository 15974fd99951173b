import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { compileTools, parseTools, type ToolDefinition } from 'toolcrib';

/** Characters of a definition. Longer prompts are too slow on a CPU. */
const LONGEST = 1000;
const KINDS = ['map', 'union', 'optional'] as const;
type Kind = (typeof KINDS)[number];

/** What OpenAI's strict mode, the narrowest dialect, makes us rewrite in a tool. The rarest kind wins. */
function kindOf(tool: ToolDefinition): Kind | undefined {
  const codes = compileTools([tool], 'openai-chat').notes.map(({ code }) => code);
  if (codes.includes('map-as-pairs') || codes.includes('json-text')) return 'map';
  if (!codes.includes('optional-as-null') && !codes.includes('one-of')) return undefined;
  return /"(anyOf|oneOf|type)":\[/.test(JSON.stringify(tool.inputSchema)) ? 'union' : 'optional';
}

/** `count` short tools that need rewriting, in equal parts of each kind, evenly spread over `CORPUS/tools`. */
export function sampleTools(corpus: string, count: number): ToolDefinition[] {
  const folder = join(corpus, 'tools');
  const all = readdirSync(folder)
    .sort()
    .flatMap((file) => parseTools(JSON.parse(readFileSync(join(folder, file), 'utf8'))))
    .map(({ name, description, inputSchema }) => ({ name, description, inputSchema }))
    .filter((tool) => JSON.stringify(tool).length <= LONGEST);
  const distinct = [...new Map(all.map((tool) => [tool.name, tool])).values()];
  const kinds = distinct.map(kindOf);

  const sample: ToolDefinition[] = [];
  for (const [i, kind] of KINDS.entries()) {
    const pool = distinct.filter((_, at) => kinds[at] === kind);
    const share = Math.min(pool.length, Math.ceil((count - sample.length) / (KINDS.length - i)));
    for (let n = 0; n < share; n++) sample.push(pool[Math.floor((n * pool.length) / share)] as ToolDefinition);
    console.log(`${kind}: ${share} of ${pool.length} tools`);
  }
  if (sample.length < count) throw new Error(`${folder} has too few tools that need rewriting. Lower --count.`);
  return sample;
}
