/** Create the integers from `start` to `start + count - 1`. */
export function createRange(count, start = 0) {
  const range = [];
  for (let index = 0; index < count; index++) range.push(start + index);
  return range;
}

export const listDistinct = (values) => [...new Set(values)];

export const hasFiniteValue = (values) => Boolean(values?.some(Number.isFinite));

/** Extract the property `name` of each row. */
export const getColumn = (rows, name) => rows.map((row) => row[name]);

/** Convert the rows `indices` of an object of equally long arrays to an array of objects. By default, all rows. */
export function toRows(columns = {}, indices = createRange(Object.values(columns)[0]?.length ?? 0)) {
  const entries = Object.entries(columns);
  return indices.map((index) => {
    const row = {};
    for (const [name, values] of entries) row[name] = values[index];
    return row;
  });
}

/** List the indices at which `values` has `value`. */
export const findIndices = (values, value) =>
  createRange(values?.length ?? 0).filter((index) => values[index] === value);

/** As `toRows`, for the rows that have `value` in the column `name`. */
export const selectRows = (columns, name, value) => toRows(columns, findIndices(columns?.[name], value));

/** Compute the minimum and maximum of the finite `values`. They are ±Infinity if there are none. */
export function computeExtent(values) {
  let [minimum, maximum] = [Infinity, -Infinity];
  for (const value of values) {
    if (!Number.isFinite(value)) continue;
    minimum = Math.min(minimum, value);
    maximum = Math.max(maximum, value);
  }
  return [minimum, maximum];
}
