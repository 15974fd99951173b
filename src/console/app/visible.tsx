import { type ComponentChildren, Fragment, options } from 'preact';
import { visibleText } from '../../schema/visible-text.ts';

/** Elements that can hold nothing but text. */
const PLAIN = new Set<unknown>(['option', 'title']);

/** From now on, all text that is rendered has its hidden characters marked. Done here, no page can forget it. */
export function revealHiddenCharacters(): void {
  options.vnode = ({ type, props }) => {
    if (typeof type !== 'string' && type !== Fragment) return;
    if (props.children) props.children = reveal(props.children, PLAIN.has(type) ? visibleText : marked);
  };
}

function reveal(children: ComponentChildren, show: (text: string) => ComponentChildren): ComponentChildren {
  if (typeof children === 'string') return show(children);
  return Array.isArray(children) ? children.map((child) => reveal(child, show)) : children;
}

/** The most marks in one text. The rest of it is escaped, which is as visible and costs no elements. */
const MAX_MARKS = 200;
const ESCAPE_LENGTH = String.raw`\u0000`.length;

/** Walks the text beside its escaped form, so that a real hidden character looks unlike one that was spelt out. */
function marked(text: string): ComponentChildren {
  const escaped = visibleText(text);
  if (escaped === text) return text;
  const parts: ComponentChildren[] = [];
  let [plainFrom, at] = [0, 0];
  for (const character of text) {
    if (parts.length >= 2 * MAX_MARKS) break;
    if (escaped.startsWith(character, at)) {
      at += character.length;
      continue;
    }
    const code = character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0');
    parts.push(
      escaped.slice(plainFrom, at),
      <mark class="hidden-character" title="A hidden character">{`U+${code}`}</mark>,
    );
    at += character.length * ESCAPE_LENGTH;
    plainFrom = at;
  }
  return [...parts, escaped.slice(plainFrom)];
}
