/** The memory that a text takes. One character beyond Latin-1 makes JavaScript engines use two bytes for each. */
export const bytesOf = (text: string) => (/[\u0100-\uffff]/.test(text) ? 2 : 1) * text.length;
