import type { ComponentChildren } from 'preact';
import { amountInWords } from '../../card-words.ts';
import { BudgetMeter } from '../budget-meter.tsx';
import { When } from '../parts.tsx';
import { linkTo } from '../route.ts';
import type { Answer } from '../server.ts';
import { counted } from '../words.ts';

type Policy = Answer<'policy'>;
type Props = Policy['builtIn'][number] & { badge?: ComponentChildren; children?: ComponentChildren };

/** A rule, a limit or an injection in words, and how often it decided. */
export function PolicyEntry({ name, words, tools, decisions, badge, children }: Props) {
  return (
    <li>
      <div class="row between">
        <h3>
          {badge} <code>{name}</code>
        </h3>
        {decisions ? (
          <p>
            Decided <b>{counted(decisions.calls, 'call')}</b>,{' '}
            <a href={linkTo('record', { seq: String(decisions.latest.seq) })}>
              the latest <When time={decisions.latest.time} />
            </a>
          </p>
        ) : (
          <p class="faint">Decided no call</p>
        )}
      </div>
      {words && <p>{words}</p>}
      {tools.length > 0 && (
        <p class="faint">
          Applies to{' '}
          {tools.map(({ pattern, isTool }, i) => [
            i > 0 && ', ',
            isTool ? (
              <a key={pattern} href={linkTo('tool', { name: pattern })}>
                {pattern}
              </a>
            ) : pattern === '*' ? (
              'every tool'
            ) : (
              <code key={pattern}>{pattern}</code>
            ),
          ])}
        </p>
      )}
      {children}
    </li>
  );
}

export function BudgetUse({ use, isShared }: NonNullable<Policy['limits'][number]['budget']>) {
  if (!use) return <p class="faint">Other tenants may share this budget, so its use is not shown.</p>;
  const { max, used, inUse, partial } = use;
  const whose =
    isShared || inUse === 0
      ? ''
      : inUse === 1
        ? ', in the one allowance that is in use'
        : `, in the fullest of ${counted(inUse, 'allowance')} in use`;
  return (
    <>
      <BudgetMeter max={max} used={used} isOver={used >= max} />
      <p>
        <b>
          {amountInWords(used)} of {amountInWords(max)}
        </b>{' '}
        used{whose}.{partial && ' Only the allowances of the latest calls were looked at.'}
      </p>
    </>
  );
}
