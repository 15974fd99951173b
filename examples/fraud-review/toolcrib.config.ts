import { bindTools, createToolbox, type Store, ToolError } from 'toolcrib';
import { loadTools } from 'toolcrib/files';
import { closedCases, customers } from './bank.ts';

function customer(id: string) {
  const found = customers.find((customer) => customer.id === id);
  if (!found) throw new ToolError(`There is no customer ${id}. Check the id.`);
  return found;
}

// The reads only fetch. Weighing the evidence is for the model, and freezing an account is for a supervisor.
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
});

export const caller = { id: 'analyst-3' };

export const toolboxOn = (store?: Store) =>
  createToolbox({
    tools,
    store,
    rules: [
      {
        name: 'own-customers',
        description: 'An analyst works only on the customers assigned to them.',
        tools: ['get_*', 'check_device_fingerprint', 'freeze_account'],
        action: 'deny',
        when: ({ args, caller }) =>
          !customers.some(({ id, analyst }) => id === args.customer_id && analyst === caller.id),
        reason: 'This customer is not assigned to you.',
      },
      {
        name: 'supervised-freeze',
        description: 'A supervisor, or the operator of the CLI or the console, approves each freeze.',
        tools: 'freeze_account',
        action: 'ask',
        approver: ({ by }) => by.role === 'supervisor' || by.operator === true,
      },
    ],
    limits: [{ tools: 'search_similar_cases', max: 5, every: '1m', per: 'caller' }],
  });

// The CLI gives a toolbox that has no store a SQLite file.
export default toolboxOn();
