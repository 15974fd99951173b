import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { holdMovedButtons } from './click-guard.ts';

/** Moves the focus, which may scroll the page. */
export function focus(element: HTMLElement | null | undefined): void {
  element?.focus();
  holdMovedButtons();
}

/**
 * Gives an element the focus that a render has left on no control. Someone who has gone on to another control while an
 * answer was awaited keeps it there. Call this in a layout effect: a frame later, the next key may have gone astray.
 */
export function focusIfFree(element: HTMLElement | null | undefined): void {
  const holder = document.activeElement ?? document.body;
  if (element && (holder.contains(element) || holder.matches(':disabled'))) focus(element);
}

/** A ref for an element that takes a free focus when it appears, and whenever `when` changes to a true value. */
export function useFocus<E extends HTMLElement>(when: unknown = true) {
  const ref = useRef<E>(null);
  useLayoutEffect(() => {
    if (when) focusIfFree(ref.current);
  }, [when]);
  return ref;
}

const TICK_MS = 15_000;

/** The time, for a component that says how long ago something was. It is drawn again as time passes. */
export function useNow(): number {
  const [, setNow] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), TICK_MS);
    return () => clearInterval(timer);
  }, []);
  return Date.now();
}
