interface Props {
  max: number;
  used: number;
  /** What a waiting call would add. */
  amount?: number;
  isOver: boolean;
}

/** A picture of the figures beside it, so a screen reader skips it. */
export function BudgetMeter({ max, used, amount = 0, isOver }: Props) {
  const width = (part: number) => ({ width: `${(100 * part) / Math.max(max, used + amount)}%` });
  return (
    <div class={isOver ? 'meter bad' : 'meter info'} aria-hidden="true">
      <i style={width(used)} />
      <i class="added" style={width(amount)} />
    </div>
  );
}
