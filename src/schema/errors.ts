/** A schema that can't be used. The message says what is wrong and how to fix it. */
export class SchemaError extends Error {
  override name = 'SchemaError';
  /** The place in the schema, as a JSON Pointer. */
  readonly pointer: string;

  constructor(pointer: string, message: string) {
    super(message);
    this.pointer = pointer;
  }
}

/** Checking one value has taken more steps than its size allows. Such a value counts as invalid. */
export class TooCostly extends Error {
  override message = 'A value takes too long to check against its schema. Simplify the schema or its patterns.';
}
