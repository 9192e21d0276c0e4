// The inverse of harness/report/packing.py.

const NAN_CODE = -32768;

export const unpackFloat32 = (text) => new Float32Array(Uint8Array.fromBase64(text).buffer);

/** Decode one row of a packed matrix, or return null if `packed` is absent. A single row applies to every index. */
export function unpackRow(packed, rowIndex) {
  if (!packed) return null;
  const { data, scales } = packed;
  const row = scales.length === 1 ? 0 : rowIndex;
  const paddingLength = data.slice(-2).split("=").length - 1;
  const width = Math.floor(((data.length - paddingLength) * 3) / 8) / scales.length;
  // Base64 has four characters for three bytes.
  const start = 2 * width * row;
  const end = 2 * width * (row + 1);
  const bytes = Uint8Array.fromBase64(data.slice(4 * Math.floor(start / 3), 4 * Math.ceil(end / 3)));
  const integers = new DataView(bytes.buffer, start % 3);
  const values = new Array(width);
  for (let index = 0; index < width; index++) {
    const integer = integers.getInt16(2 * index, true);
    values[index] = integer === NAN_CODE ? NaN : integer * scales[row];
  }
  return values;
}

export const unpackMatrix = (packed) => packed.scales.map((_, row) => unpackRow(packed, row));
