import type { Gate } from '../../gate/gate.ts';
import type { Caller } from '../../tool/tool.ts';
import type { McpTools } from '../consume/source.ts';

/** The server's own instructions, and those of each upstream server that has a tool which this caller may use. */
export function instructionsFor(gate: Gate, own: string | undefined, caller: Caller): string | undefined {
  const upstream = gate.sources.flatMap((source) => (source as Partial<McpTools>).instructions ?? []);
  if (upstream.length === 0) return own;
  const visible = new Set(gate.visibleTo(caller).map(({ name }) => name));
  const passedOn = upstream
    .filter(({ tools }) => tools.some((name) => visible.has(name)))
    .map(({ server, prefix, text }) => {
      const naming = prefix && `, whose tools' names here start with ${prefix}`;
      return `From the server "${server}"${naming}:\n${text}`;
    });
  return [own, ...passedOn].filter(Boolean).join('\n\n') || undefined;
}
