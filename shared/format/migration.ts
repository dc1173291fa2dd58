export type Fields = Record<string, unknown>;

/** From one format to the next. It imports no schema and no default, which would change under it. */
export interface Migration {
  /** Given every item of the table, with its `pk` and `sk`. What is sealed in it has a number of its own. */
  item(item: Fields): Fields;
  /** By the name of the stored form. */
  values: Record<string, (value: unknown) => unknown>;
}

/** Whatever is not an object is left for the form's schema to refuse, and what is absent stays absent. */
export function edit(value: unknown, changes: (fields: Fields) => Fields): unknown {
  const isObject = typeof value === 'object' && value !== null && !Array.isArray(value);
  return isObject ? { ...value, ...changes(value as Fields) } : value;
}

export function withDefaults(value: unknown, defaults: Fields): unknown {
  return edit(value, (fields) => ({ ...defaults, ...fields }));
}

export function valueAt(value: unknown, ...path: string[]): unknown {
  return path.reduce((parent, name) => (parent as Fields | null | undefined)?.[name], value);
}
