import { linkToView, VIEW } from './route.ts';

const TOKEN = 'toolcrib.token';
const WANTED = `toolcrib.wanted ${location.pathname}`;

export const storedToken = () => localStorage.getItem(TOKEN);

/** Moves the token of `toolcrib console` out of the address, where it could be seen or shared by mistake. */
export function takeToken(): boolean {
  const token = /^#token=([\w-]+)$/.exec(location.hash)?.[1];
  if (!token) return false;
  localStorage.setItem(TOKEN, token);
  history.replaceState(null, '', location.pathname + location.search);
  return true;
}

const viewInAddress = () => new URLSearchParams(location.search).get(VIEW);

/** Keeps the view that someone opened while signed out. Signing in may bring them back to the console's bare address. */
export function rememberWantedView(signedOut: boolean): void {
  const view = viewInAddress();
  if (!signedOut) localStorage.removeItem(WANTED);
  else if (view) localStorage.setItem(WANTED, view);
}

export function restoreWantedView(): void {
  const wanted = localStorage.getItem(WANTED);
  if (wanted && !viewInAddress() && !location.hash) history.replaceState(null, '', linkToView(wanted));
}
