import { useEffect, useRef, useState } from 'preact/hooks';
import { holdMovedButtons } from './click-guard.ts';

/** Moves the focus, which may scroll the page. */
export function focus(element: HTMLElement | null | undefined): void {
  element?.focus();
  holdMovedButtons();
}

/** A ref for an element that takes the focus when it appears, and whenever `when` changes to a true value. */
export function useFocus<E extends HTMLElement>(when: unknown = true) {
  const ref = useRef<E>(null);
  useEffect(() => {
    if (when) focus(ref.current);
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
