export function explainMiss() {}
