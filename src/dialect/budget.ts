import type { Dialect, SchemaLimits } from './dialect.ts';
import type { Rewritten } from './rewrite.ts';

const LIMIT_NAMES: Record<keyof SchemaLimits, string> = {
  properties: 'properties',
  enumValues: 'enum values',
  characters: 'characters in names and enum values',
  longEnumCharacters: 'characters in one long enum',
};

/** Why one schema is too large for strict mode, if it is. */
export function overSchemaLimit({ size }: Rewritten, limits: SchemaLimits | undefined): string | undefined {
  const over = limits && (Object.keys(limits) as (keyof SchemaLimits)[]).find((name) => size[name] > limits[name]);
  return over && `It has ${size[over]} ${LIMIT_NAMES[over]}, and strict mode takes ${limits[over]}.`;
}

/**
 * The strict tools of one request. An optional property spends either the budget of optionals or, as a nullable one,
 * that of unions, and which it spends is decided anew as each tool is admitted.
 */
export class RequestBudget {
  readonly #limits: NonNullable<Dialect['requestLimits']>;
  #admitted: Rewritten[] = [];
  #nullable = new Map<Rewritten, number[]>();

  constructor(limits: NonNullable<Dialect['requestLimits']>) {
    this.#limits = limits;
  }

  /** Admits the tool, or says why there is no room. */
  admit(tool: Rewritten): string | undefined {
    const limits = this.#limits;
    const tools = [...this.#admitted, tool];
    // First the properties that add no union as nullable, then those of the tools that were admitted last.
    const candidates = tools
      .toReversed()
      .flatMap((owner) => owner.optionals.map((optional, index) => ({ ...optional, owner, index })))
      .sort((a, b) => a.cost - b.cost || b.uses - a.uses);
    let optionals = candidates.reduce((sum, { uses }) => sum + uses, 0);
    let unions = tools.reduce((sum, { size }) => sum + size.unions, 0);
    const nullable = new Map<Rewritten, number[]>();
    for (const { owner, index, uses, cost } of candidates) {
      if (optionals <= limits.optionals || unions + uses * cost > limits.unions) continue;
      optionals -= uses;
      unions += uses * cost;
      nullable.set(owner, [...(nullable.get(owner) ?? []), index]);
    }
    if (optionals > limits.optionals || unions > limits.unions) {
      const own = tool.optionals.reduce((sum, { uses }) => sum + uses, 0);
      return `Its ${own} optional parameters and ${tool.size.unions} unions don't fit in what is left of a request's ${limits.optionals} and ${limits.unions}.`;
    }
    this.#admitted = tools;
    this.#nullable = nullable;
    return undefined;
  }

  /** Which of an admitted tool's optionals have to go out as nullable. */
  nullableIn(tool: Rewritten): number[] | undefined {
    return this.#nullable.get(tool);
  }
}
