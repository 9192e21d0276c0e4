"""Predicted distances: trRosetta and AlphaFold npz files, CASP RR files and plain matrices."""

import io
import re
import tokenize
import zipfile
from pathlib import PurePosixPath
from typing import IO

import numpy as np

from harness import limits
from harness.errors import InputError
from harness.io import rr
from harness.io.files import File, get_base_name, read_bytes, read_text, translate_read_errors
from harness.protein.distogram import MAX_PREDICTED_DISTANCE, STANDARD_EDGES, Distogram

_ALPHAFOLD_BREAKS = np.linspace(2.3125, 21.6875, 63)
ORIENTATION_BINS = {"omega": 25, "theta": 25, "phi": 13}


def read_distances(file: File, sequence: str | None = None) -> Distogram:
    """Read any of the formats, and validate the result against `sequence`."""
    suffix = PurePosixPath(get_base_name(file.name)).suffix.lower()
    if suffix in (".pkl", ".pickle"):
        raise InputError("a pickle can run code, so it is not opened; save its distogram with numpy.savez")
    if suffix in (".npz", ".npy"):
        with file.open() if file.name.lower().endswith(suffix) else io.BytesIO(read_bytes(file)) as stream:
            distogram = build_distogram_from_arrays(_load_arrays(stream, suffix))
    else:
        text = read_text(file)
        distogram = (
            rr.parse_rr(text, sequence) if suffix == ".rr" or rr.is_rr(text) else _convert_matrix(_read_matrix(text))
        )
    return validate_distogram_length(distogram, sequence)


def validate_distogram_length(distogram: Distogram, sequence: str | None) -> Distogram:
    """Return `distogram`, or raise if its length differs from that of `sequence`."""
    if sequence and len(distogram) != len(sequence):
        raise InputError(f"it has distances for {len(distogram)} residues, but the target has {len(sequence)}")
    return distogram


def write_npz(distogram: Distogram) -> bytes:
    """Serialize a distogram that has trRosetta's bins in trRosetta's npz layout."""
    content = io.BytesIO()
    arrays = {"dist": np.roll(distogram.probabilities, 1, axis=2), **distogram.orientations}
    np.savez_compressed(content, allow_pickle=False, **arrays)
    return content.getvalue()


def _load_arrays(stream: IO[bytes], suffix: str) -> dict[str, np.ndarray]:
    array_names = ("dist", "distogram", "logits", "bin_edges", *ORIENTATION_BINS)
    with translate_read_errors():
        if suffix == ".npy":
            return {"dist": load_array(stream)}
        with zipfile.ZipFile(stream) as archive:
            names = {name.removesuffix(".npy"): name for name in archive.namelist()}
            if not names.keys() & array_names[:3]:
                raise InputError(f"it has no array named dist, distogram or logits, only {', '.join(names)}")
            return {key: load_array(archive.open(names[key])) for key in array_names if key in names}


def load_array(stream: IO[bytes], dimension_limit: limits.Limit | None = None) -> np.ndarray:
    """Load an npy array as float32, after checking its header against `dimension_limit` and the size limit."""
    npy = np.lib.format
    try:
        read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
        shape, _, dtype = read_header(stream)
        (dimension_limit or limits.MAP_LENGTH).check_value(max(shape, default=0))
        limits.ARRAY_BYTES.check_value(np.prod(shape, dtype=float) * dtype.itemsize)
        stream.seek(0)
        return npy.read_array(stream, allow_pickle=False).astype(np.float32, copy=False)
    except InputError:
        raise
    except (ValueError, TypeError, SyntaxError, tokenize.TokenError) as error:
        raise InputError(f"not an array of numbers ({error})") from None


def build_distogram_from_arrays(arrays: dict[str, np.ndarray]) -> Distogram:
    """Build a distogram from (L, L, bins) probabilities or logits, or from (L, L) contacts or distances in Å."""
    values = next(arrays[key] for key in ("dist", "distogram", "logits") if key in arrays)
    values = values[0] if values.ndim == 4 and len(values) == 1 else values
    if values.ndim == 2:
        return _convert_matrix(values)
    if values.ndim != 3 or values.shape[0] != values.shape[1] or len(values) < 2:
        raise InputError(f"the distogram has shape {values.shape}; expected (L, L, bins)")
    if not np.isfinite(values).all():
        raise InputError("the distogram contains NaN or infinite values")
    if values.min() < 0 or values.max() > 1.01:
        values = np.exp(values - values.max(axis=2, keepdims=True))
    values /= np.maximum(values.sum(axis=2, keepdims=True), 1e-30)

    bin_count = values.shape[2]
    if "bin_edges" in arrays or bin_count == len(_ALPHAFOLD_BREAKS) + 1:
        breaks = arrays.get("bin_edges", _ALPHAFOLD_BREAKS).astype(float)
        if breaks.shape != (bin_count - 1,) or bin_count < 3 or not (np.diff(breaks) > 0).all():
            raise InputError(f"{bin_count} bins need {bin_count - 1} increasing bin_edges")
        return Distogram(_symmetrize(values), np.insert(breaks, 0, 2 * breaks[0] - breaks[1]))
    if bin_count != len(STANDARD_EDGES):
        raise InputError(f"{bin_count} bins, with no bin_edges; trRosetta has 37 and AlphaFold 64")
    # No two CB atoms lie within 2.5 Å, so an empty first bin means that "no contact" comes last.
    end_bin_means = values[~np.eye(len(values), dtype=bool)][:, [0, -1]].mean(axis=0)
    shift = int(end_bin_means[0] < 0.1 * end_bin_means[1])
    shapes = {name: (*values.shape[:2], count) for name, count in ORIENTATION_BINS.items()}
    angles = {
        name: np.roll(arrays[name], shift, 2) for name in shapes if np.shape(arrays.get(name, ())) == shapes[name]
    }
    return Distogram(_symmetrize(np.roll(values, shift - 1, axis=2)), STANDARD_EDGES, angles)


def _symmetrize(values: np.ndarray) -> np.ndarray:
    return (values + values.swapaxes(0, 1)) / 2


def _read_matrix(text: str) -> np.ndarray:
    lines = [line for line in text.splitlines() if line.strip(" \t,;") and not line.lstrip().startswith("#")]
    limits.MAP_LENGTH.check_value(len(lines))
    if lines and "." not in text and re.search(r"\d,\d+[;\s]", lines[0]):
        lines = [line.replace(",", ".") for line in lines]
    try:
        return np.loadtxt([re.sub("[,;]", " ", line) for line in lines or ["nan"]], np.float32, ndmin=2)
    except ValueError as error:
        raise InputError(f"neither an RR file nor a matrix of numbers ({str(error).split(';')[0]})") from None


def _convert_matrix(matrix: np.ndarray) -> Distogram:
    if matrix.shape[0] != matrix.shape[1] or not np.isfinite(matrix).any() or len(matrix) < 2:
        raise InputError(f"a distance matrix must be square, got {matrix.shape[0]} × {matrix.shape[1]}")
    if np.nanmin(matrix) < 0:
        raise InputError("the matrix holds negative distances")
    # One triangle may be left empty.
    matrix = np.nan_to_num(matrix, posinf=0)
    matrix = np.where((matrix > 0) & (matrix.T > 0), _symmetrize(matrix), np.maximum(matrix, matrix.T))
    max_value = float(matrix.max())
    if max_value <= 1:
        return Distogram.from_contacts(matrix)
    if max_value < 5:
        raise InputError(f"no distance exceeds {max_value:.2g}; the matrix must be in Å, or hold contact probabilities")
    # A regression network saturates for distant pairs, so values near its maximum are not distances.
    is_saturated = max_value <= MAX_PREDICTED_DISTANCE + 1 and (matrix > 0.9 * max_value).mean() > 0.25
    return Distogram.from_distances(
        np.where(matrix > 0, matrix, np.inf), 0.9 * max_value if is_saturated else MAX_PREDICTED_DISTANCE
    )
