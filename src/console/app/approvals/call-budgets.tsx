import type { CallBudget } from '../../budgets.ts';
import { amountInWords } from '../../card-words.ts';
import { BudgetMeter } from '../budget-meter.tsx';

const EXCESS = {
  passes: 'That is over the budget, and approving lets it run all the same.',
  stopped: 'That is over the budget, and this approval alone does not let it run.',
};

export function CallBudgets({ budgets }: { budgets: CallBudget[] }) {
  return (
    <ul class="entries">
      {budgets.map((budget) => {
        const { name, words, max, amount, used, excess } = budget;
        return (
          <li key={name}>
            <p>
              <code>{name}</code>: {figuresOf(budget)} {excess && <b class="toned bad">{EXCESS[excess]}</b>}
            </p>
            {used !== undefined && <BudgetMeter {...{ max, used, amount }} isOver={excess !== undefined} />}
            <small>{words}</small>
          </li>
        );
      })}
    </ul>
  );
}

function figuresOf({ max, amount, used }: CallBudget): string {
  if (amount === undefined) return "Its use can't be worked out here. It is checked before the call runs.";
  const takes = `This call takes ${amountInWords(amount)}`;
  if (used === undefined) return `${takes}. Other tenants may share this budget, so its use is not shown.`;
  return `${amountInWords(used)} of ${amountInWords(max)} used. ${takes} more.`;
}
