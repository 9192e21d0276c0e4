/** Create a function that returns the value of a key, or computes it. The least recently used value is evicted. */
export function createCache(capacity) {
  const values = new Map();
  return (key, computeValue) => {
    const value = values.has(key) ? values.get(key) : computeValue();
    values.delete(key);
    values.set(key, value);
    if (values.size > capacity) values.delete(values.keys().next().value);
    return value;
  };
}
