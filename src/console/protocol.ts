/**
 * The type of every request for data. Another site can't make a browser send it without a preflight, which we never
 * grant, and the JSON middleware of a host application leaves it unread.
 */
export const MEDIA_TYPE = 'application/vnd.toolcrib.console';

/** Carries the token of `toolcrib console`. `Authorization` is left to a team's own login. */
export const TOKEN_HEADER = 'x-toolcrib-token';
