import { matchesGlob } from '../../gate/policy/tool-patterns.ts';
import { equal, type Json } from '../../schema/json.ts';
import { joinTool } from '../../tool/define-tool.ts';
import type { ParsedDefinition } from '../../tool/layouts.ts';
import { definitionFault } from '../../tool/schemas.ts';
import type { SetAside, Tool } from '../../tool/tool.ts';
import { type Log, messageOf } from '../common.ts';
import { callUpstream } from './call.ts';
import type { Lock } from './lock.ts';
import { changeOf, type PinChange } from './pin-change.ts';
import type { NamedServer } from './servers.ts';
import { Upstream } from './upstream.ts';

const asJson = (definition: ParsedDefinition | undefined) => definition as Json | undefined;

/** What one server contributes to a toolbox. */
export class ServerTools {
  readonly server: NamedServer;
  readonly upstream: Upstream;
  /** By the server's own names. A tool stays the same object for as long as its definition does. */
  usable = new Map<string, { definition: ParsedDefinition; tool: Tool }>();
  changes: PinChange[] = [];
  #refused: SetAside[] = [];
  #listed: ParsedDefinition[] | undefined;
  readonly #lock: Lock | undefined;
  readonly #log: Log;

  constructor(server: NamedServer, lock: Lock | undefined, log: Log, onChange: () => void) {
    this.server = server;
    this.#lock = lock;
    this.#log = (line) => log(`[${server.name}] ${line}`);
    this.upstream = new Upstream(server.entry, {
      log: this.#log,
      onDown: onChange,
      onList: (definitions) => {
        if (!this.#listed) this.#firstSight(definitions);
        this.#listed = definitions;
        this.judge();
        onChange();
      },
    });
  }

  /** Whether we know which tools the server has. */
  get known(): boolean {
    return this.#listed !== undefined;
  }

  get setAside(): SetAside[] {
    if (this.known) return this.#refused;
    const { name, prefix, entry } = this.server;
    const state = entry.disabled
      ? 'is disabled.'
      : `is not available. ${this.upstream.trouble ?? 'It has not answered yet.'}`;
    return [{ name: `${prefix}*`, reason: `The MCP server "${name}" ${state}` }];
  }

  #firstSight(definitions: ParsedDefinition[]): void {
    const lock = this.#lock;
    const { name, entry } = this.server;
    lock?.reload();
    if (lock && !lock.pinsOf(name)) {
      lock.pin(name, definitions);
      this.#log(`Its tools are pinned in ${lock.path}, as they are now.`);
    }
    for (const glob of entry.reads ?? []) {
      if (!definitions.some((each) => matchesGlob(glob, each.name))) {
        this.#log(`"${glob}" in \`reads\` matches no tool. Use the server's own names, without a prefix.`);
      }
    }
  }

  /** Sorts the listed tools into those that can be used and those that are set aside. */
  judge(): void {
    const { name: server, prefix } = this.server;
    const before = this.usable;
    const told = new Set(this.#refused.map(({ name, reason }) => name + reason));
    [this.usable, this.changes, this.#refused] = [new Map(), [], []];
    const refuse = (name: string, reason: string) => {
      this.#refused.push({ name, reason });
      if (!told.has(name + reason)) this.#log(`"${name}" is set aside. ${reason}`);
    };

    for (const definition of this.#listed ?? []) {
      const name = prefix + definition.name;
      const earlier = before.get(definition.name);
      const same = earlier && equal(asJson(earlier.definition), asJson(definition));
      const pinned = this.#lock?.pinsOf(server)?.get(definition.name);
      const fault = same ? undefined : faultOf(definition);
      if (fault) refuse(name, `The MCP server "${server}" lists "${definition.name}" with a broken definition${fault}`);
      else if (this.#lock && !equal(asJson(pinned), asJson(definition))) {
        this.changes.push(changeOf(server, name, pinned, definition));
        const what = pinned ? 'has changed it since it was pinned' : 'has added it since its tools were pinned';
        refuse(name, `The MCP server "${server}" ${what}. To see the difference and accept it, run toolcrib pin.`);
      } else this.usable.set(definition.name, same ? earlier : { definition, tool: this.#toolOf(definition) });
    }
  }

  #toolOf(definition: ParsedDefinition): Tool {
    const { server, upstream } = this;
    const { reads = [], trusted, secrets, timeout } = server.entry;
    const isRead = reads.some((glob) => matchesGlob(glob, definition.name)) || (trusted && definition.readOnlyHint);
    const isCurrent = () => this.usable.get(definition.name)?.definition === definition;
    const route = { server, upstream, definition, isCurrent };
    return joinTool(
      { ...definition, name: server.prefix + definition.name, secrets },
      { effect: isRead ? 'read' : 'write', timeout, run: (args, call) => callUpstream(route, args, call) },
    );
  }
}

function faultOf(definition: ParsedDefinition): string | undefined {
  try {
    const fault = definitionFault(definition);
    return fault && `${fault.pointer && `, at ${fault.pointer}`}: ${fault.message}`;
  } catch (error) {
    return `: ${messageOf(error)}`;
  }
}
