import { useEffect, useState } from 'preact/hooks';

const messages = new Map<unknown, string>();
let redraw: ((messages: string[]) => void) | undefined;

const distinct = () => [...new Set(messages.values())];

/** Shows the one message of this source, or takes it away. */
export function setBanner(source: unknown, message: string | undefined): void {
  if (messages.get(source) === message) return;
  if (message === undefined) messages.delete(source);
  else messages.set(source, message);
  redraw?.(distinct());
}

/** Banners lie over the page, so they are in sight wherever it is scrolled, and move nothing. */
export function Banners() {
  const [shown, setShown] = useState(distinct);
  useEffect(() => {
    redraw = setShown;
    setShown(distinct());
  }, []);
  return (
    <div class="banners">
      {shown.map((message) => (
        <p key={message} class="notice bad" role="alert">
          {message}
        </p>
      ))}
    </div>
  );
}
