// An MCP server on the 2025 revision, written without the SDK so that it can misbehave. Its one argument is the path
// of a JSON file that says how; see `mockServer` in mcp.ts. The file is read anew for each request.
import { spawn } from 'node:child_process';
import { appendFileSync, readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const path = process.argv[2];
const script = () => JSON.parse(readFileSync(path, 'utf8'));
const note = (entry) => appendFileSync(`${path}.log`, `${JSON.stringify(entry)}\n`);
const send = (message) => console.log(`${script().linePrefix ?? ''}${JSON.stringify({ jsonrpc: '2.0', ...message })}`);

const { stubborn, exitAtStart } = script();
if (exitAtStart) {
  console.error(exitAtStart);
  process.exit(3);
}
const stay = 'process.on("SIGTERM", () => {}); setInterval(() => {}, 1000)';
const child = stubborn ? spawn(process.execPath, ['-e', stay], { stdio: 'ignore' }) : undefined;
if (stubborn) process.on('SIGTERM', () => {});
process.on('SIGUSR2', () => send({ method: 'notifications/tools/list_changed' }));
note({ method: 'start', pid: process.pid, child: child?.pid, env: process.env, args: process.argv.slice(3) });

let calls = 0;
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const { tools = [], pageSize = Infinity, sameCursor, noise = [], silent = [], replies = [], label } = script();
  note({ method, params });
  for (const text of noise) console.log(text);
  if (id === undefined || method === undefined || silent.includes(method)) continue;

  if (method === 'initialize') {
    const capabilities = { tools: { listChanged: true } };
    const serverInfo = { name: 'mock', version: '1' };
    send({ id, result: { protocolVersion: '2025-11-25', capabilities, serverInfo, ...script().hello } });
  } else if (method === 'tools/list') {
    const start = sameCursor ? 0 : Number(params?.cursor ?? 0);
    const end = start + pageSize;
    const nextCursor = sameCursor ? 'again' : end < tools.length ? String(end) : undefined;
    send({ id, result: { tools: tools.slice(start, end), nextCursor } });
  } else if (method === 'tools/call') {
    const text = `${label ?? 'mock'} ran ${params.name} with ${JSON.stringify(params.arguments)}`;
    const reply = replies[calls++] ?? { result: { content: [{ type: 'text', text }] } };
    if (reply === 'exit') process.exit(1);
    if (reply === 'freeze') Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
    if (reply.ask) console.log(reply.ask);
    if (reply.before) send({ method: reply.before });
    if (reply.flood) console.log('x'.repeat(reply.flood));
    else if (reply.raw) console.log(`{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":${reply.raw}}`);
    else if (reply !== 'hang') send({ id, result: reply.result, error: reply.error });
  } else send({ id, error: { code: -32601, message: 'Method not found' } });
}
