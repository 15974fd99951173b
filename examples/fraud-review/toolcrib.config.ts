import { bindTools, createToolbox, type Store, ToolError } from 'toolcrib';
import { loadTools } from 'toolcrib/files';
import { loadPolicy } from 'toolcrib/policy';
import { closedCases, customers } from './bank.ts';

function customer(id: string) {
  const found = customers.find((customer) => customer.id === id);
  if (!found) throw new ToolError(`There is no customer ${id}. Check the id.`);
  return found;
}

// The reads only fetch. Weighing the evidence is for the model, and freezing an account is for two supervisors.
const tools = bindTools(loadTools(new URL('tools.yaml', import.meta.url)), {
  get_customer_profile: { run: ({ customer_id }) => customer(customer_id).profile },
  check_device_fingerprint: {
    run({ customer_id, device_id }) {
      const device = customer(customer_id).devices.find(({ id }) => id === device_id);
      return { known_device: device !== undefined, trust_score: device?.trust_score ?? 0 };
    },
  },
  get_transaction_history: { run: ({ customer_id, limit = 10 }) => customer(customer_id).transactions.slice(0, limit) },
  search_similar_cases: {
    run: ({ signals }: { signals: string[] }) =>
      closedCases
        .map(({ id, ended, signals: past }) => ({ id, overlap: past.filter((one) => signals.includes(one)), ended }))
        .filter(({ overlap }) => overlap.length > 0)
        .sort((a, b) => b.overlap.length - a.overlap.length),
  },
  freeze_account: {
    run({ customer_id }) {
      customer(customer_id).frozen = true;
      return { customer_id, frozen: true };
    },
  },
  credit_customer: {
    run({ customer_id, amount }: { customer_id: string; amount: number }) {
      customer(customer_id).credited += amount;
      return { customer_id, credited: amount };
    },
  },
});

export const caller = { id: 'analyst-3' };

// The policy is in a file, where a reviewer can read it. Only the look-up of who has which customer is code.
const policy = loadPolicy(new URL('policy.yaml', import.meta.url), {
  functions: { analystOf: (id: string) => customers.find((customer) => customer.id === id)?.analyst ?? null },
});

export const toolboxOn = (store?: Store) => createToolbox({ tools, store, policy });

// The CLI gives a toolbox that has no store a SQLite file.
export default toolboxOn();
