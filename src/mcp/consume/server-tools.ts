import { matchesGlob } from '../../gate/policy/tool-patterns.ts';
import { joinTool } from '../../tool/define-tool.ts';
import type { ParsedDefinition } from '../../tool/layouts.ts';
import { definitionFault } from '../../tool/schemas.ts';
import type { SetAside, Tool } from '../../tool/tool.ts';
import { type Log, messageOf } from '../common.ts';
import { withDisplay } from '../tool-display.ts';
import { callUpstream } from './call.ts';
import { isIncluded, isRead } from './config/entry.ts';
import type { NamedServer } from './config/servers.ts';
import type { ListedTool, Listing } from './list.ts';
import type { Lock } from './lock.ts';
import type { ServerLogins } from './oauth/server-logins.ts';
import { equalJson, instructionsChange, type PinChange, toolChange } from './pin-change.ts';
import { Upstream } from './upstream.ts';

/** What one server contributes to a toolbox. */
export class ServerTools {
  readonly server: NamedServer;
  readonly logins: ServerLogins | undefined;
  readonly upstream: Upstream;
  /** By the server's own names. A tool stays the same object for as long as its definition does. */
  usable = new Map<string, { listed: ListedTool; tool: Tool }>();
  /** Empty if there are none, or they differ from the lock file. */
  instructions = '';
  changes: PinChange[] = [];
  /** The titles, annotations and instructions of which the lock file says nothing. */
  unpinned: PinChange[] = [];
  /** The names, with their prefix, of the tools that the entry leaves out. */
  excluded: string[] = [];
  setAside: SetAside[] = [];
  #listing: Listing | undefined;
  readonly #lock: Lock | undefined;
  readonly #log: Log;

  constructor(
    server: NamedServer,
    { lock, logins, log, onChange }: { lock?: Lock; logins?: ServerLogins; log: Log; onChange(): void },
  ) {
    this.server = server;
    this.logins = logins;
    this.#lock = lock;
    this.#log = (line) => log(`[${server.name}] ${line}`);
    this.upstream = new Upstream(server.entry, logins, {
      log: this.#log,
      onDown: onChange,
      onList: ({ tools, instructions }) => {
        const names = tools.map(({ definition }) => definition.name);
        this.excluded = names.filter((name) => !isIncluded(server.entry, name)).map((name) => server.prefix + name);
        const listing = { tools: tools.filter((tool) => isIncluded(server.entry, tool.definition.name)), instructions };
        if (!this.#listing) this.#onFirstList(listing, names);
        this.#listing = listing;
        this.compareWithPins();
        onChange();
      },
    });
  }

  /** Whether we know which tools the server has. */
  get isListed(): boolean {
    return this.#listing !== undefined;
  }

  #onFirstList(listing: Listing, names: string[]): void {
    const lock = this.#lock;
    const { name, entry } = this.server;
    lock?.reload();
    if (lock && !lock.pinsOf(name)) {
      lock.pin(name, listing);
      this.#log(`Its tools are pinned in ${lock.path}, as they are now.`);
    }
    for (const field of ['reads', 'includeTools', 'excludeTools'] as const) {
      for (const glob of entry[field] ?? []) {
        if (names.some((each) => matchesGlob(glob, each))) continue;
        this.#log(`"${glob}" in \`${field}\` matches no tool. Use the server's own names, without a prefix.`);
      }
    }
  }

  /** Sorts the listed tools into those that can be used and those that are set aside. */
  compareWithPins(): void {
    if (!this.#listing) return;
    const { name: server, prefix } = this.server;
    const pins = this.#lock?.pinsOf(server);
    const before = this.usable;
    const logged = new Set(this.setAside.map(({ name, reason }) => name + reason));
    [this.usable, this.changes, this.unpinned, this.setAside] = [new Map(), [], [], []];
    const refuse = (name: string, reason: string) => {
      this.setAside.push({ name, reason });
      if (!logged.has(name + reason)) this.#log(`"${name}" is set aside. ${reason}`);
    };

    for (const offered of this.#listing.tools) {
      const { definition, display } = offered;
      const name = prefix + definition.name;
      const earlier = before.get(definition.name);
      const fault = equalJson(earlier?.listed.definition, definition) ? undefined : faultOf(definition);
      const pinned = pins?.definitions.get(definition.name);
      const pinnedDisplay = this.#lock ? pins?.displays.get(definition.name) : display;
      if (fault) refuse(name, `The MCP server "${server}" lists "${definition.name}" with a broken definition${fault}`);
      else if (this.#lock && !(equalJson(pinned, definition) && equalJson(pinnedDisplay ?? display, display))) {
        this.changes.push(toolChange(server, name, pins, offered));
        const what = pinned ? 'has changed it since it was pinned' : 'has added it since its tools were pinned';
        refuse(name, `The MCP server "${server}" ${what}. To see the difference and accept it, run toolcrib pin.`);
      } else {
        if (!pinnedDisplay && !equalJson(display, {})) this.unpinned.push(toolChange(server, name, pins, offered));
        const listed = { ...offered, display: pinnedDisplay ? display : {} };
        const unchanged = earlier && equalJson(earlier.listed, listed);
        this.usable.set(definition.name, unchanged ? earlier : { listed, tool: this.#toolOf(listed) });
      }
    }

    const { instructions } = this.#listing;
    const pinned = this.#lock ? pins?.instructions : instructions;
    this.instructions = pinned === instructions ? instructions : '';
    if (this.instructions !== instructions) {
      (pinned === undefined ? this.unpinned : this.changes).push(instructionsChange(server, pinned, instructions));
    }
  }

  /** Pins the changes that have one of these ids. */
  accept(ids: readonly string[]): void {
    const accepted = [...this.changes, ...this.unpinned].filter(({ id }) => ids.includes(id));
    if (accepted.length === 0) return;
    const definitions = new Set(accepted.map(({ offered }) => offered));
    this.#lock?.pin(this.server.name, {
      tools: this.#listing?.tools.filter(({ definition }) => definitions.has(definition)),
      instructions: accepted.find(({ kind }) => kind === 'instructions')?.offered.description,
    });
  }

  #toolOf(listed: ListedTool): Tool {
    const { server, upstream } = this;
    const { definition, display } = listed;
    const { secrets, timeout } = server.entry;
    const target = { server, upstream, listed, isCurrent: () => this.usable.get(definition.name)?.listed === listed };
    const effect = isRead(server.entry, definition) ? 'read' : 'write';
    const tool = joinTool(
      { ...definition, name: server.prefix + definition.name, secrets },
      { effect, timeout, run: (args, call) => callUpstream(target, args, call) },
    );
    return withDisplay(tool, display);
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
