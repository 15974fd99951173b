import { startTimer, type Timer } from '../../gate/time.ts';
import type { SetAside, Tool, ToolSource } from '../../tool/tool.ts';
import { type Log, messageOf } from '../common.ts';
import type { Lock } from './lock.ts';
import type { PinChange } from './pin-change.ts';
import { ServerTools } from './server-tools.ts';
import type { NamedServer } from './servers.ts';

/** The tools of some MCP servers. Give it to `createToolbox`, which then follows its changes and closes it. */
export interface McpTools extends ToolSource {
  /** The path of the lock file, if there is one. */
  readonly lock: string | undefined;
  /** The servers that can't be reached at present, and why. */
  readonly unavailable: readonly SetAside[];
  /** The tools that are set aside because they differ from the lock file. */
  readonly changes: readonly PinChange[];
  /** Writes these `changes` to the lock file, which puts their tools to use. Throws if an id is not among them. */
  accept(...ids: string[]): void;
}

export async function openServers(
  servers: NamedServer[],
  { lock, log, waitMs }: { lock: Lock | undefined; log: Log; waitMs: number },
): Promise<McpTools> {
  const listeners = new Set<() => void>();
  const members = servers.map((server) => new ServerTools(server, lock, log, gather));
  const enabled = members.filter(({ server }) => !server.entry.disabled);
  const owners = new Map<string, NamedServer>();
  let tools: Tool[] = [];
  let twins: SetAside[] = [];
  let setAside: SetAside[] = [];

  function gather(): void {
    const before = { tools, setAside };
    ({ tools, twins } = withoutTwins(members, owners));
    setAside = [...members.flatMap((member) => member.setAside), ...twins];
    const same = tools.length === before.tools.length && tools.every((tool, i) => tool === before.tools[i]);
    if (same && JSON.stringify(setAside) === JSON.stringify(before.setAside)) return;
    for (const listener of listeners) listener();
  }

  function judgeAgain(): void {
    for (const member of members) member.judge();
    gather();
  }

  const stopWatching = lock?.watch(() => {
    try {
      lock.reload();
      judgeAgain();
    } catch (error) {
      log(`The pins stay as they were. ${messageOf(error)}`);
    }
  });

  const source: McpTools = {
    [Symbol.iterator]: () => tools[Symbol.iterator](),
    lock: lock?.path,
    get setAside() {
      return setAside;
    },
    get unavailable() {
      return enabled.flatMap(({ server: { name }, upstream: { trouble }, known }) =>
        known && !trouble ? [] : { name, reason: trouble ?? 'It has not answered yet.' },
      );
    },
    get changes() {
      return members.flatMap((member) => member.changes);
    },
    accept(...ids) {
      const { changes } = source;
      const unknown = ids.find((id) => !changes.some((change) => change.id === id));
      if (unknown !== undefined) {
        throw new Error(`No change has the id ${unknown}. It was accepted already, or the tool has changed again.`);
      }
      for (const { server, changes } of members) {
        const accepted = changes.filter(({ id }) => ids.includes(id)).map(({ offered }) => offered);
        if (accepted.length > 0) lock?.pin(server.name, accepted);
      }
      judgeAgain();
    },
    mayOffer: (pattern) => members.some(({ known, server }) => !known && mayStartWith(pattern, server.prefix)),
    subscribe(listener) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
    async close() {
      stopWatching?.();
      await Promise.all(members.map(({ upstream }) => upstream.close()));
    },
  };

  let timer: Timer | undefined;
  const late = new Promise<void>((resolve) => (timer = startTimer(resolve, waitMs)));
  await Promise.race([Promise.all(enabled.map(({ upstream }) => upstream.sync())), late]);
  clearTimeout(timer);
  for (const { server, known, upstream } of enabled) {
    if (!known && !upstream.trouble) log(`[${server.name}] It has not answered yet. Its tools join when it does.`);
  }
  gather();
  if (twins[0]) {
    await source.close();
    throw new TypeError(`${twins[0].reason} Give one of them another \`prefix\`.`);
  }
  return source;
}

/** A name stays with the server that first had it, so that no other inherits its rules. */
function withoutTwins(members: ServerTools[], owners: Map<string, NamedServer>): { tools: Tool[]; twins: SetAside[] } {
  const tools: Tool[] = [];
  const twins: SetAside[] = [];
  for (const { server, usable } of members) {
    for (const { tool } of usable.values()) {
      const { name } = tool;
      const owner = owners.get(name) ?? server;
      owners.set(name, owner);
      if (owner === server) tools.push(tool);
      else twins.push({ name, reason: `The MCP servers "${owner.name}" and "${server.name}" both offer "${name}".` });
    }
  }
  return { tools, twins };
}

function mayStartWith(glob: string, prefix: string): boolean {
  const [head = '', ...rest] = glob.split('*');
  return head.startsWith(prefix) || (rest.length > 0 && prefix.startsWith(head));
}
