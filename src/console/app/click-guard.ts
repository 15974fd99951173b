import { setBanner } from './banners.tsx';

/** About as long as a person takes to notice a change and stop a click. */
const HOLD_MS = 600;
const BANNER_MS = 4000;
/** A shift of this many pixels leaves the pointer on the same button. */
const TOLERANCE = 3;

/** The buttons that decide on a call, or make one. */
const CONSEQUENTIAL = '.primary, .danger';

/** Where each button was in the document, and how far the document was scrolled. */
const places = new WeakMap<Element, { x: number; y: number }>();
let scrolledY = 0;
const releases = new WeakMap<Element, number>();
let bannerTimer: number | undefined;

/**
 * A click is aimed at what was under the pointer a moment ago. So a button takes none just after it has moved on the
 * screen, whatever moved it, nor does a consequential one just after it has appeared. The keyboard is not held up.
 */
export function guardClicks(): void {
  new MutationObserver(holdMovedButtons).observe(document.body, {
    subtree: true,
    childList: true,
    characterData: true,
  });
  new ResizeObserver(holdMovedButtons).observe(document.body);
  // The person's own scrolling surprises no one.
  addEventListener('scroll', () => {
    scrolledY = scrollY;
  });
  addEventListener('click', refuseUnaimedClick, { capture: true });
  addEventListener('keydown', refuseHeldEnter, { capture: true });
}

/** Call this after scrolling the page from code. */
export function holdMovedButtons(): void {
  for (const button of document.querySelectorAll('button')) {
    const { left, top } = button.getBoundingClientRect();
    const before = places.get(button);
    const moved = before
      ? Math.hypot(left + scrollX - before.x, top - (before.y - scrolledY)) > TOLERANCE
      : button.matches(CONSEQUENTIAL);
    places.set(button, { x: left + scrollX, y: top + scrollY });
    if (moved) hold(button);
  }
  scrolledY = scrollY;
}

function hold(button: HTMLButtonElement): void {
  button.setAttribute('aria-disabled', 'true');
  clearTimeout(releases.get(button));
  releases.set(
    button,
    window.setTimeout(() => button.removeAttribute('aria-disabled'), HOLD_MS),
  );
}

function refuseUnaimedClick(event: MouseEvent): void {
  const button = (event.target as Element).closest('button');
  // `detail` counts the clicks in a row, and is 0 for a key.
  if (!button || event.detail === 0) return;
  const isDouble = event.detail > 1 && button.matches(CONSEQUENTIAL);
  const held = button.hasAttribute('aria-disabled');
  if (!isDouble && !held) return;
  event.preventDefault();
  event.stopPropagation();
  if (isDouble) return;
  setBanner(guardClicks, 'That button had just moved, so your click did nothing. Check it, and click again.');
  clearTimeout(bannerTimer);
  bannerTimer = window.setTimeout(() => setBanner(guardClicks, undefined), BANNER_MS);
}

/** An Enter that is held down would open a form, pass through its fields and send it. */
function refuseHeldEnter(event: KeyboardEvent): void {
  if (event.key !== 'Enter' || !event.repeat || event.shiftKey) return;
  event.preventDefault();
  event.stopPropagation();
}
