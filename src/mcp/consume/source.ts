import { matchesGlob } from '../../gate/policy/tool-patterns.ts';
import { startTimer, type Timer } from '../../gate/time.ts';
import { addHelp } from '../../schema/help.ts';
import type { SetAside, Tool, ToolSource } from '../../tool/tool.ts';
import { type Log, messageOf } from '../common.ts';
import { type NamedServer, placeholderFor, type ServerList } from './config/servers.ts';
import type { Lock } from './lock.ts';
import { loginsOf, type McpLogins } from './oauth/logins.ts';
import { ServerLogins } from './oauth/server-logins.ts';
import type { TokenStore } from './oauth/token-store.ts';
import type { PinChange } from './pin-change.ts';
import { ServerTools } from './server-tools.ts';

/**
 * The tools of some MCP servers.
 *
 * Give it to `createToolbox`, which then follows its changes and closes it.
 */
export interface McpTools extends ToolSource {
  /** The lock file's path. */
  readonly lock: string | undefined;
  /** Lists the servers that can't be reached, and why. */
  readonly unavailable: readonly SetAside[];
  /**
   * Holds the servers' advice for a model.
   *
   * Each has the names of the tools that it is about.
   */
  readonly instructions: readonly { server: string; prefix: string; text: string; tools: readonly string[] }[];
  /**
   * Lists what differs from the lock file.
   *
   * These tools and instructions are set aside.
   */
  readonly changes: readonly PinChange[];
  /**
   * Lists texts that are withheld until pinned.
   *
   * They are titles, annotations and instructions that the lock file doesn't have. The tools work.
   */
  readonly unpinned: readonly PinChange[];
  /**
   * Pins these `changes` or `unpinned`.
   *
   * They are written to the lock file, which puts them to use. It throws for any other id.
   */
  accept(...ids: string[]): void;
  /** Manages OAuth logins. */
  readonly logins: McpLogins;
}

const NO_ANSWER = 'It has not answered yet.';

export async function openServers(
  { servers, skipped }: ServerList,
  { lock, log, tokens, waitMs }: { lock: Lock | undefined; log: Log; tokens: TokenStore; waitMs: number },
): Promise<McpTools> {
  const listeners = new Set<() => void>();
  const members = servers.map(
    (server) => new ServerTools(server, { lock, log, logins: ServerLogins.of(server, tokens), onChange: refresh }),
  );
  const owners = new Map<string, NamedServer>();
  let tools: Tool[] = [];
  let collisions: SetAside[] = [];
  let setAside: SetAside[] = [];

  function refresh(): void {
    const before = { tools, setAside };
    ({ tools, collisions } = withoutCollisions(members, owners));
    setAside = [
      ...members.flatMap(({ isListed, setAside, server, upstream }) =>
        isListed ? setAside : placeholderFor({ ...server, problem: upstream.failure?.message ?? NO_ANSWER }),
      ),
      ...skipped.map(placeholderFor),
      ...collisions,
    ];
    const same = tools.length === before.tools.length && tools.every((tool, i) => tool === before.tools[i]);
    if (same && JSON.stringify(setAside) === JSON.stringify(before.setAside)) return;
    for (const listener of listeners) listener();
  }

  function onPinsChanged(): void {
    for (const member of members) member.compareWithPins();
    refresh();
  }

  const stopWatching = lock?.watch(() => {
    try {
      lock.reload();
      onPinsChanged();
    } catch (error) {
      log(`The pins stay as they were. ${messageOf(error)}`);
    }
  });

  const source: McpTools = {
    [Symbol.iterator]: () => tools[Symbol.iterator](),
    lock: lock?.path,
    logins: loginsOf(
      members.map(({ server, logins, upstream }) => ({
        name: server.name,
        logins,
        onChange: (caller) => upstream.loginChanged(caller),
      })),
    ),
    get setAside() {
      return setAside;
    },
    get unavailable() {
      return [
        ...members.flatMap(({ server: { name }, upstream: { failure }, isListed }) =>
          isListed && !failure ? [] : { name, reason: failure?.message ?? NO_ANSWER },
        ),
        ...skipped.flatMap(({ name, problem }) => (problem ? { name, reason: problem } : [])),
      ];
    },
    get instructions() {
      return members.flatMap(({ server, instructions: text, usable }) =>
        text
          ? {
              server: server.name,
              prefix: server.prefix,
              text,
              tools: Array.from(usable.values(), ({ tool }) => tool.name),
            }
          : [],
      );
    },
    get changes() {
      return members.flatMap((member) => member.changes);
    },
    get unpinned() {
      return members.flatMap((member) => member.unpinned);
    },
    accept(...ids) {
      const known = new Set([...source.changes, ...source.unpinned].map(({ id }) => id));
      const unknown = ids.find((id) => !known.has(id));
      if (unknown !== undefined) {
        const why = 'It was accepted already, or the tool has changed again.';
        throw addHelp(new Error(`No change has the id ${unknown}. ${why}`), 'mcp-gateway');
      }
      for (const member of members) member.accept(ids);
      onPinsChanged();
    },
    mayOffer(glob) {
      const unlisted = [
        ...members.filter(({ isListed }) => !isListed).map(({ server }) => server),
        ...skipped.filter(({ problem }) => problem),
      ];
      if (glob === '*') return unlisted.length > 0;
      // A rule may also name a tool that is switched off.
      return (
        [...unlisted, ...skipped].some(({ prefix }) => mayStartWith(glob, prefix)) ||
        members.some(({ excluded }) => excluded.some((name) => matchesGlob(glob, name)))
      );
    },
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
  await Promise.race([Promise.all(members.map(({ upstream }) => upstream.sync())), late]);
  clearTimeout(timer);
  for (const { server, isListed, upstream } of members) {
    if (!isListed && !upstream.failure) log(`[${server.name}] ${NO_ANSWER} Its tools join when it does.`);
  }
  refresh();
  if (collisions[0]) {
    await source.close();
    throw new TypeError(`${collisions[0].reason} Give one of them another \`prefix\`.`);
  }
  return source;
}

/** A name stays with the server that first had it, so that no other inherits its rules. */
function withoutCollisions(members: ServerTools[], owners: Map<string, NamedServer>) {
  const tools: Tool[] = [];
  const collisions: SetAside[] = [];
  for (const { server, usable } of members) {
    for (const { tool } of usable.values()) {
      const { name } = tool;
      const owner = owners.get(name) ?? server;
      owners.set(name, owner);
      if (owner === server) tools.push(tool);
      else {
        collisions.push({ name, reason: `The MCP servers "${owner.name}" and "${server.name}" both offer "${name}".` });
      }
    }
  }
  return { tools, collisions };
}

function mayStartWith(glob: string, prefix: string): boolean {
  const [head = '', ...rest] = glob.split('*');
  return head.startsWith(prefix) || (rest.length > 0 && prefix.startsWith(head));
}
