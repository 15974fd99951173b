// Reads recorded responses of the model APIs, and checks that toolcrib finds the calls and text, or the error, that the vendor's SDK
// finds. Streams are also read a byte at a time, and split in two at every byte.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { askModel } from 'toolcrib';
import { modelOver, streamOf } from '../../test/support/fake-api.ts';
import { awsFrame } from '../../test/support/fakes/bedrock.ts';
import { sse } from '../../test/support/fakes/shared.ts';
import { readers } from './recordings-reference.ts';

const NO_TOOLS = [];
const IGNORE = { text() {}, callStart() {}, callText() {} };

/** The bytes of each response in a file, as they would be on the wire. */
function bodiesOf(api, file, bytes) {
  if (!file.endsWith('.chunks.txt')) return [bytes];
  const responses = [];
  for (const line of String(bytes).split('\n').filter(Boolean)) {
    const event = JSON.parse(line);
    if (responses.length === 0 || ['message_start', 'response.created'].includes(event.type)) responses.push([]);
    responses.at(-1).push(api === 'bedrock' ? awsFrame(event) : Buffer.from(sse([event])[0]));
  }
  return responses.map((events) => Buffer.concat(events));
}

function serving(chunks, status, streamed) {
  const type = streamed ? 'text/event-stream' : 'application/json';
  return new Response(streamOf(chunks).body, { status, headers: { 'content-type': type } });
}

async function ourReading(model) {
  try {
    const { calls, text, stop } = await askModel({ model, tools: NO_TOOLS, prompt: 'Go.' });
    const argsOf = (raw) => (typeof raw === 'string' ? JSON.parse(raw || '{}') : raw);
    return { stop, text, calls: calls.map((call) => ({ id: call.id, name: call.name, args: argsOf(call.arguments) })) };
  } catch (error) {
    return { error };
  }
}

function agrees(ours, { error, ...theirs }, status) {
  if (!error) return isDeepStrictEqual(ours, { stop: 'complete', ...theirs });
  if (error.code === 'tool_use_failed') return ours.stop === 'garbled';
  return ours.error?.status === status && ours.error.message.includes(error.error?.message ?? error.message);
}

/** The body whole, and if it is a stream, also a byte at a time and in two at every byte. */
function* splitsOf(body, streamed) {
  yield [body];
  if (!streamed) return;
  yield Array.from(body, (byte) => Uint8Array.of(byte));
  for (let at = 1; at < body.length; at++) yield [body.subarray(0, at), body.subarray(at)];
}

/** Checks that each recorded response gives the calls and text, or the error, that the vendor's SDK finds in it. */
export async function checkRecordings(dir: string): Promise<boolean> {
  const index = JSON.parse(readFileSync(join(dir, 'index.json'), 'utf8'));
  const counts = { responses: 0, calls: 0, errors: 0, readings: 0 };
  const wrong = new Set();
  for (const { file, status = 200 } of index) {
    const [api] = file.split('/');
    const streamed = !file.endsWith('.json');
    for (const body of bodiesOf(api, file, readFileSync(join(dir, file)))) {
      let chunks = [body];
      const fetch = async () => serving(chunks, status, streamed);
      const expected = await readers[api](fetch, streamed).catch((error) => ({ error }));
      const plain = modelOver(api, fetch, { maxRetries: 0 });
      const model = streamed ? { ...plain, send: (request) => plain.send({ ...request, listener: IGNORE }) } : plain;
      counts.responses++;
      counts.calls += expected.calls?.length ?? 0;
      if (expected.error) counts.errors++;
      for (chunks of splitsOf(body, streamed)) {
        const ours = await ourReading(model);
        counts.readings++;
        if (agrees(ours, expected, status)) continue;
        console.dir({ file, firstChunk: chunks[0].length, expected, ours }, { depth: 6 });
        wrong.add(file);
        break;
      }
    }
  }
  console.log(
    `Recordings: ${index.length - wrong.size} of ${index.length} right (${counts.responses} responses, ${counts.calls} calls, ${counts.errors} errors; ${counts.readings} readings with streams split at every byte)`,
  );
  return wrong.size === 0;
}
