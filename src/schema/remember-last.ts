/**
 * Makes a function give its last answer again for the same input. One call asks for a time's text or a row's id many
 * times over, and each new string would have to be built, and hashed by every `Map`, anew.
 */
export function rememberLast<Input, Answer>(answerFor: (input: Input) => Answer): (input: Input) => Answer {
  let last: { input: Input; answer: Answer } | undefined;
  return (input) => {
    if (!last || last.input !== input) last = { input, answer: answerFor(input) };
    return last.answer;
  };
}
