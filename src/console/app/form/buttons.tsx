export function Remove({ what, onClick }: { what: string; onClick(): void }) {
  return (
    <button type="button" class="link remove" aria-label={`Remove ${what}`} onClick={onClick}>
      Remove
    </button>
  );
}

export function Add({ children, onClick }: { children: string; onClick(): void }) {
  return (
    <button type="button" class="link" onClick={onClick}>
      {children}
    </button>
  );
}
