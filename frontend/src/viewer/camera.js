// The camera of 3Dmol.js. Its view is [translation x, y, z, zoom, rotation quaternion x, y, z, w].

import { computeExtent } from "../core/arrays.js";
import { add, cross, dot, normalize, rotatePoint, scale, subtract } from "../structure/vectors.js";

const CAMERA_Z = 150;
const TAN_HALF_FIELD = Math.tan((10 * Math.PI) / 180);
const PADDING_ANGSTROMS = 4;
const ITERATION_COUNT = 30;

/** Find the direction of the largest variance of the centred `offsets`, orthogonal to `excludedAxis`. */
function findPrincipalAxis(offsets, excludedAxis) {
  const rejectAxis = (vector) => subtract(vector, scale(excludedAxis, dot(vector, excludedAxis)));
  const covariance = [0, 1, 2].map((row) =>
    offsets.reduce((sum, point) => add(sum, scale(point, point[row])), [0, 0, 0]),
  );
  let axis = excludedAxis.some(Boolean) ? cross(excludedAxis, [0.3, -0.8, 0.5]) : [0.8, 0.5, 0.3];
  for (let iteration = 0; iteration < ITERATION_COUNT; iteration++) {
    // Adding the axis keeps the result defined for collinear points.
    axis = normalize(
      rejectAxis(
        add(
          axis,
          covariance.map((row) => dot(row, axis)),
        ),
      ),
    );
  }
  return axis;
}

/** Convert the rows of a rotation matrix to a quaternion. */
function toQuaternion([a, b, c]) {
  const candidates = [
    [1 + a[0] - b[1] - c[2], a[1] + b[0], a[2] + c[0], c[1] - b[2]],
    [a[1] + b[0], 1 - a[0] + b[1] - c[2], b[2] + c[1], a[2] - c[0]],
    [a[2] + c[0], b[2] + c[1], 1 - a[0] - b[1] + c[2], b[0] - a[1]],
    [c[1] - b[2], a[2] - c[0], b[0] - a[1], 1 + a[0] + b[1] + c[2]],
  ];
  const [quaternion] = candidates.sort((first, second) => Math.hypot(...second) - Math.hypot(...first));
  return quaternion.map((component) => component / Math.hypot(...quaternion));
}

/** Compute the rotation that puts the longest extent of `points` across the screen, and the shortest in depth. */
export function computeOrientation(points) {
  const centroid = scale(points.reduce(add), 1 / points.length);
  const offsets = points.map((point) => subtract(point, centroid));
  const horizontal = findPrincipalAxis(offsets, [0, 0, 0]);
  const vertical = findPrincipalAxis(offsets, horizontal);
  return toQuaternion([horizontal, vertical, cross(horizontal, vertical)]);
}

/** Compute the view with `rotation` in which `points` just fit a canvas whose width / height is `aspect`. */
export function fitView(points, rotation, aspect) {
  const rotatedPoints = points.map((point) => rotatePoint(point, rotation));
  const middle = [0, 1, 2].map((axis) => {
    const [minimum, maximum] = computeExtent(rotatedPoints.map((point) => point[axis]));
    return (minimum + maximum) / 2;
  });
  const distances = rotatedPoints.map((point) => {
    const [x, y, z] = subtract(point, middle);
    return z + Math.max((Math.abs(x) + PADDING_ANGSTROMS) / aspect, Math.abs(y) + PADDING_ANGSTROMS) / TAN_HALF_FIELD;
  });
  const centre = rotatePoint(middle, [...scale(rotation, -1), rotation[3]]);
  return [...scale(centre, -1), CAMERA_Z - computeExtent(distances)[1], ...rotation];
}

/** Project `point` to pixels on a canvas. `depth` is its distance from the camera in Å. */
export function projectPoint(point, view, width, height) {
  const [x, y, z] = rotatePoint(add(point, view), view.slice(4));
  const depth = CAMERA_Z - view[3] - z;
  const pixelsPerAngstrom = height / 2 / TAN_HALF_FIELD / depth;
  return { x: width / 2 + x * pixelsPerAngstrom, y: height / 2 - y * pixelsPerAngstrom, depth, pixelsPerAngstrom };
}
