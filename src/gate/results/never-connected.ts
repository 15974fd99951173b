/** No server answered, or its certificate was refused. */
const CODES =
  /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT)$|^CERT_|SELF_SIGNED_CERT|^UNABLE_TO_VERIFY|^ERR_TLS_CERT_/;

/** Whether `fetch` failed before it sent any of the request, so that a write is known not to have run. */
export function neverConnected(error: unknown): boolean {
  return CODES.test(Object(Object(error).cause).code ?? '');
}
