/** A record with the same names, and `change(value, name)` for each value. */
export function mapValues(record, change) {
  return Object.fromEntries(
    Object.entries(record).map(([name, value]) => [name, change(value, name)]),
  );
}
