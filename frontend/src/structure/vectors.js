// Arithmetic on [x, y, z] arrays.

export const add = (a, b) => [a[0] + b[0], a[1] + b[1], a[2] + b[2]];
export const subtract = (a, b) => [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
export const scale = (a, factor) => [a[0] * factor, a[1] * factor, a[2] * factor];
export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
export const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
export const normalize = (a) => scale(a, 1 / Math.sqrt(dot(a, a)));

/** Compute the distance, which is NaN if either point is null. */
export const computeDistance = (a, b) =>
  a && b ? Math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2) : NaN;

/** Rotate `point` by the unit quaternion [x, y, z, w]. */
export function rotatePoint(point, quaternion) {
  const tangent = scale(cross(quaternion, point), 2);
  return add(add(point, scale(tangent, quaternion[3])), cross(quaternion, tangent));
}
