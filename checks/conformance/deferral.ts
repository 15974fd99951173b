// Counts tokens with OpenAI's o200k tokenizer, on the published tools in Anthropic's form and the queries of `retrieval/`.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { countTokens } from 'gpt-tokenizer';
import { bindTools, compileTools, createToolbox, parseTools } from 'toolcrib';
import { servers } from './corpus.ts';

/** What a deferred toolbox's list and one search cost, beside sending every tool. */
export async function checkDeferral(corpus) {
  const published = servers(corpus).flatMap(({ tools }, i) =>
    tools.map((tool) => ({ ...tool, name: `${tool.name}_${i}` })),
  );
  const all = compileTools(published, 'anthropic');
  const usable = published.filter(({ name }) => all.wireNameOf(name));
  const handlers = Object.fromEntries(usable.map(({ name }) => [name, { effect: 'read', run() {} }]));
  const toolbox = createToolbox({ tools: bindTools(parseTools(usable), handlers), deferred: true });

  const everything = countTokens(JSON.stringify(all.tools));
  const list = countTokens(JSON.stringify(toolbox.for('anthropic').tools));
  const costs = [];
  for (const line of readFileSync(join(corpus, 'retrieval/queries.jsonl'), 'utf8').trim().split('\n')) {
    const { status, text } = await toolbox.call({ name: 'search_tools', arguments: { query: JSON.parse(line).query } });
    if (status !== 'ok') throw new Error(text);
    costs.push(list + countTokens(text));
  }
  costs.sort((a, b) => a - b);
  const share = (tokens) => `${tokens} (${((100 * tokens) / everything).toFixed(2)}%)`;
  console.log(
    `Deferred: all ${usable.length} tools are ${everything} tokens. The deferred list and one search, over ${costs.length} queries: median ${share(costs[costs.length >> 1])}, most ${share(costs.at(-1))}`,
  );
  return costs.at(-1) < 0.02 * everything;
}
