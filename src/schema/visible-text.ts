const UNSEEN = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

/** The invisible characters that ordinary writing needs, each only where it has that use. */
const ORDINARY = new RegExp(
  [
    /[\t\n]|\r\n/,
    /(?<=\p{Extended_Pictographic})[\ufe0e\ufe0f]|(?<=[\d#*])\ufe0f\u20e3/u,
    /(?<=\p{Extended_Pictographic}(?:\ufe0f|\p{Emoji_Modifier})?)\u200d\p{Extended_Pictographic}/u,
    // Joiners are part of spelling in the scripts from Arabic to Sinhala.
    /(?<=[\u0620-\u0dff])[\u200c\u200d]/u,
  ]
    .map((pattern) => pattern.source)
    .join('|'),
  'uy',
);

/**
 * Spells out control, hidden and direction-changing characters as `\uXXXX`, so that text from a tool or a model can
 * neither steer a terminal nor hide from a reader. Line breaks and tabs stay. JSON text keeps its value.
 */
export function visibleText(text: string): string {
  return text.replace(UNSEEN, (character, offset: number) => {
    ORDINARY.lastIndex = offset;
    return ORDINARY.test(text) ? character : character.split('').map(escapeUnit).join('');
  });
}

/** Like `visibleText`, for text that must not pass for more than one line. */
export function visibleLine(text: string): string {
  return visibleText(text).replace(/[\t\n\r]/g, (character) => JSON.stringify(character).slice(1, -1));
}

function escapeUnit(unit: string): string {
  return `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
}
