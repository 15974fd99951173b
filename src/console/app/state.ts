import { useReducer } from 'preact/hooks';
import { currentRoute } from './route.ts';

type State<T> = [value: T, set: (value: T) => void];

/** Keeps the old object if the new one says the same, so that nothing is drawn again. */
export const unlessSame =
  <T>(next: T) =>
  (known: T | undefined) =>
    JSON.stringify(known) === JSON.stringify(next) ? known : next;

/** State that outlives its component, under a key of a map. */
function useStateIn<T>(map: Map<string, unknown>, key: string, initial: T): State<T> {
  const [, redraw] = useReducer<number, void>((count) => count + 1, 0);
  if (!map.has(key)) map.set(key, initial);
  return [
    map.get(key) as T,
    (value) => {
      map.set(key, value);
      redraw();
    },
  ];
}

/** State that belongs to the current entry of the browser's history: it is there again after Back. */
export function useHistoryState<T>(key: string, initial: T): State<T> {
  return useStateIn(currentRoute().entry.state, key, initial);
}

const tabState = new Map<string, unknown>();

/** State that lasts until the app is loaded again. */
export function useTabState<T>(key: string, initial: T): State<T> {
  return useStateIn(tabState, key, initial);
}

const storageKey = (key: string) => `toolcrib.typed ${location.pathname} ${key}`;

/**
 * What a person has typed and not yet sent. It also lasts through a reload or a visit to a sign-in page, so it must be
 * JSON and hold no secret. The key names the person, since someone else may sign in next.
 */
export function useTypedState<T extends object>(key: string, initial: T): State<T> {
  const stored = tabState.has(key) ? null : sessionStorage.getItem(storageKey(key));
  const [value, set] = useTabState<T>(key, stored ? JSON.parse(stored) : initial);
  return [
    value,
    (next) => {
      set(next);
      try {
        sessionStorage.setItem(storageKey(key), JSON.stringify(next));
      } catch {
        // The storage is full. An older version must not come back in place of this one.
        unstore(key);
      }
    },
  ];
}

/** Takes what was typed out of the browser's storage. It stays on the page. */
export function unstore(key: string): void {
  sessionStorage.removeItem(storageKey(key));
}
