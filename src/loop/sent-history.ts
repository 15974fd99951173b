import { addFitted } from '../api/fit-history.ts';
import { type HistoryRules, historyRulesOf, rulesAfterRefusal } from '../api/model-traits.ts';
import { equal, type JsonObject } from '../schema/json.ts';
import type { Model } from './model.ts';

/**
 * A run's history as its model is sent it. The conversation keeps the full form, so that it can go on with another
 * model of the same API.
 */
export class SentHistory {
  readonly #model: Model;
  readonly #source: readonly JsonObject[];
  #rules: HistoryRules;
  #sent: JsonObject[] = [];
  #taken = 0;

  constructor(model: Model, source: readonly JsonObject[]) {
    this.#model = model;
    this.#source = source;
    this.#rules = historyRulesOf(model.api, model.id);
  }

  /** The same array until the rules change, and it only grows. */
  get messages(): readonly JsonObject[] {
    for (const message of this.#source.slice(this.#taken)) addFitted(this.#sent, message, this.#model.api, this.#rules);
    this.#taken = this.#source.length;
    return this.#sent;
  }

  /** Avoids what the server has refused, for the rest of the run. Gives false if that changes nothing. */
  avoid(refusal: string): boolean {
    const refused = [...this.messages];
    this.#rules = rulesAfterRefusal(this.#rules, refusal);
    this.#sent = [];
    this.#taken = 0;
    return !equal(refused, [...this.messages]);
  }
}
