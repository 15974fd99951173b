import { formatPath, type Json, type Path } from '../schema/json.ts';
import type { Problem } from '../schema/problem.ts';
import type { Repair } from '../schema/repair.ts';

/** The problems and repairs of one decoding. Paths are the model's. */
export interface DecodeReport {
  faults: Problem[];
  repairs: Repair[];
}

/** Follows a decoding, so that a problem with the decoded value can be reported with the names that the model saw. */
export class DecodeTrace {
  readonly #report: DecodeReport;
  readonly #parts?: Map<string, DecodeTrace>;
  #wirePath: Path;
  /** How the model writes an enum member here. */
  toWire?: (value: Json) => Json;
  /** The value here has another form on the wire, so the author's type would mislead. */
  reshaped = false;

  /** Without `parts` it keeps no track of places, which costs nothing and is enough for a valid call. */
  constructor(report: DecodeReport, parts?: Map<string, DecodeTrace>, wirePath: Path = []) {
    this.#report = report;
    this.#parts = parts;
    this.#wirePath = wirePath;
  }

  /** The trace of the decoded value's part `step`, which on the wire is at `wireSteps`. */
  part(step: string | number, ...wireSteps: Path): DecodeTrace {
    if (!this.#parts) return this;
    const trace = new DecodeTrace(this.#report, new Map(), [...this.#wirePath, ...wireSteps]);
    this.#parts.set(String(step), trace);
    return trace;
  }

  /** The trace of a wire field that holds several parts of the decoded value. */
  overflow(wireKey: string): DecodeTrace {
    return this.#parts ? new DecodeTrace(this.#report, this.#parts, [...this.#wirePath, wireKey]) : this;
  }

  /** The whole value is inside this wire field. */
  unwrap(wireKey: string): DecodeTrace {
    if (this.#parts) this.#wirePath = [...this.#wirePath, wireKey];
    return this;
  }

  fault(problem: Problem): void {
    this.#report.faults.push({ ...problem, path: [...this.#wirePath, ...problem.path] });
  }

  repaired(kind: Repair['kind']): void {
    this.#report.repairs.push({ path: formatPath(this.#wirePath), kind });
  }

  /** A problem of the decoded value, as one of the value that the model sent. */
  translate(problem: Problem, depth = 0): Problem {
    const rest = problem.path.slice(depth);
    const part = rest.length ? this.#parts?.get(String(rest[0])) : undefined;
    if (part) return part.translate(problem, depth + 1);
    const path = [...this.#wirePath, ...rest];
    if (rest.length) return { ...problem, path };
    if (problem.kind === 'missing' && this.reshaped) return { ...problem, path, types: [], values: [] };
    if (problem.kind === 'rule' && this.reshaped) return { ...problem, path, got: undefined };
    if (problem.kind === 'mismatch' && this.toWire)
      return { ...problem, path, values: problem.values.map(this.toWire) };
    return { ...problem, path };
  }
}
