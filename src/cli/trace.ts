import type { LoopEvent } from '../loop/events.ts';
import { visibleLine } from '../schema/visible-text.ts';

/** A trace is for following a run. The record has the whole text. */
const MAX_TEXT = 240;

/** Turns a run's events into lines such as `ENRICHMENT | tool_call | get_profile({"id":"C-1"})`. */
export function traceTo(write: (line: string) => void): (event: LoopEvent) => void {
  const line = (stage: string | undefined, kind: string, detail: string) =>
    write(visibleLine(`${stage ?? 'TOOL'} | ${kind} | ${detail}`));

  // Held back until a call follows: the text of the last turn is the answer, which is printed in full.
  let said = '';
  return (event) => {
    switch (event.type) {
      case 'step':
        said = '';
        return;
      case 'text':
        said += event.text;
        return;
      case 'call':
        if (said.trim()) line('MODEL', 'text', shorten(said));
        said = '';
        return line(event.stage, 'tool_call', `${event.tool}(${event.args ? JSON.stringify(event.args) : '...'})`);
      case 'result':
        return line(event.stage, 'tool_result', `${event.tool} -> ${event.status}: ${shorten(event.text)}`);
      case 'retry':
        said = '';
        return line('MODEL', 'retry', `in ${Math.round(event.waitMs)} ms: ${shorten(event.reason)}`);
    }
  };
}

function shorten(text: string): string {
  const flat = text.trim().replace(/\s+/g, ' ');
  return flat.length > MAX_TEXT ? `${flat.slice(0, MAX_TEXT)}...` : flat;
}
