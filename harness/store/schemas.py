"""The stored tables. docs/store.md describes each column."""

from collections.abc import Mapping, Sequence

import pyarrow as pa

from harness.geometry.rotation import POSE_COLUMNS
from harness.geometry.torsions import TORSIONS
from harness.metrics.base import CHAIN, INTERFACE, LIGAND, MODEL, RESIDUE, Score
from harness.metrics.selection import list_built_in_scores
from harness.protein.confidence import SELF_REPORTED_SCORES
from harness.protein.interface_estimates import DOCKQ_COLUMNS

_TEXT, _INT, _FLOAT64, _FLOAT32, _BOOL = pa.string(), pa.int32(), pa.float64(), pa.float32(), pa.bool_()
ARRAY, BYTES = pa.list_(_FLOAT32), pa.list_(pa.uint8())
_MODEL = {"target": _TEXT, "model": _TEXT}
_RESIDUE = {**_MODEL, "residue": _INT}
_RANGE = {"first_residue": _INT, "last_residue": _INT}
_NATIVE = {
    **dict.fromkeys(["target", "file", "chain", "matching"], _TEXT),
    "residues": _INT,
    **dict.fromkeys(["coordinates", "numbers"], ARRAY),
    "insertion_codes": _TEXT,
}

_LIGAND_NAMES = dict.fromkeys(["ligand", "name", "category", "chain", "number", "label_chain"], _TEXT)
_LIGAND = {
    **_LIGAND_NAMES,
    **dict.fromkeys(["atom_names", "elements"], _TEXT),
    **dict.fromkeys(["coordinates", "bonds", "bond_orders"], ARRAY),
}
SITE_SCORES = ("lddt", "cad_score", "patch_qs", "patch_dockq")
"""The true scores of an interface residue that CASP's assessors use."""
_GEOMETRY_COUNTS = ("residues", "cis_prolines", "cis_others", "twisted", "breaks", "clashes")
_GEOMETRY_CHECKS = (
    "favoured",
    "allowed",
    "outliers",
    "omega_departure",
    "largest_omega_departure",
    "largest_distance",
    "mirror_tm_score",
)
_DIFFERENCES = (
    "distance",
    "running_drmsd",
    *(kind + angle for kind in ("", "native_", "delta_") for angle in TORSIONS),
)


def _define_columns(data_type: pa.DataType, *names: str) -> dict[str, pa.DataType]:
    return dict.fromkeys(names, data_type)


def _define_score_columns(level: str, data_type: pa.DataType, **other_columns: pa.DataType) -> dict[str, pa.DataType]:
    """Define the single-chain scores, then `other_columns`, then the interface scores."""
    return (
        _define_columns(data_type, *list_built_in_scores(level, interfaces=False))
        | other_columns
        | _define_columns(data_type, *list_built_in_scores(level))
    )


_COLUMNS: dict[str, dict[str, pa.DataType]] = {
    "targets": {**_define_columns(_TEXT, "target", "status", "class", "split"), "length": _INT, "sequence": _TEXT}
    | _define_columns(_BOOL, "is_inferred", "counts_unpredicted"),
    "chains": {
        **_define_columns(_TEXT, "target", "chain"),
        "entity": _INT,
        "polymer": _TEXT,
        **_RANGE,
        "sequence": _TEXT,
    },
    "target_facts": {**_define_columns(_TEXT, "target", "class", "family"), "length": _INT},
    "folds": {"target": _TEXT, "fold": _INT},
    "domains": {"target": _TEXT, **_RANGE, "is_from_native": _BOOL},
    "models": {
        **_MODEL,
        **_define_columns(_TEXT, "status", "predictor", "file", "chain", "matching"),
        "coverage": _FLOAT64,
    }
    | {"bfactor_sign": _TEXT, "rank": _INT, **_define_columns(_FLOAT64, *SELF_REPORTED_SCORES)},
    "pair_confidence": {**_MODEL, **_define_columns(_TEXT, "score", "first_chain", "second_chain"), "value": _FLOAT64},
    "aligned_errors": {**_MODEL, "eighths": BYTES},
    "calibration": {**_MODEL, **_define_columns(_FLOAT64, "plddt", "closeness")},
    "model_chains": {**_MODEL, **_define_columns(_TEXT, "chain", "sequence")}
    | _define_columns(ARRAY, "numbers", "residues", "other_coordinates", "other_bfactors"),
    "structures": {**_MODEL, **_define_columns(ARRAY, "coordinates", "bfactors", "numbers"), "insertion_codes": _TEXT},
    "model_sequences": {**_MODEL, "sequence": _TEXT},
    "extra_atoms": {
        **_MODEL,
        "chain": _TEXT,
        "residue": _INT,
        "atom": _TEXT,
        **_define_columns(_FLOAT32, "x", "y", "z"),
    },
    "ligands": {**_MODEL, **_LIGAND},
    "native_ligands": {"target": _TEXT, "file": _TEXT, **_LIGAND},
    "natives": _NATIVE,
    "other_natives": _NATIVE,
    "proteinnet": {**_define_columns(_TEXT, "target", "mask", "secondary"), "profile_rows": _INT, "profile": ARRAY},
    "inputs": _define_columns(_TEXT, "target", "file", "sha256"),
    "problems": _define_columns(_TEXT, "target", "item", "reason"),
    "notes": _define_columns(_TEXT, "target", "item", "note"),
    # `target` is NULL: a frozen benchmark is partitioned by that column.
    "submissions": _define_columns(
        _TEXT, "target", "submission", "name", "date", "authors", "link", "status", "reason"
    ),
    "labels": {**_MODEL, **_define_score_columns(MODEL, _FLOAT64, source=_TEXT, chains=_TEXT), "native": _TEXT},
    "score_definitions": {
        **_define_columns(_TEXT, "target", "name", "title", "levels", "unit"),
        **_define_columns(_FLOAT64, "minimum", "maximum"),
    }
    | _define_columns(_BOOL, "lower_is_better", "needs_interface", "is_headline"),
    "reference_selections": {
        **_MODEL,
        **_define_columns(_TEXT, "native", "composition", "assembly", "chains"),
        "candidates": _INT,
    },
    "chain_labels": {
        **_MODEL,
        **_define_columns(_TEXT, "chain", "model_chain", "superposed_chain"),
        **_define_score_columns(CHAIN, _FLOAT64),
    },
    "interface_labels": {**_MODEL, **_define_columns(_TEXT, "interface", "model_chains"), "contacts": _INT}
    | {**_define_score_columns(INTERFACE, _FLOAT64), "dockq_class": _TEXT, "interface_type": _TEXT},
    "native_chains": _define_columns(_TEXT, "target", "native", "chain", "chain_ids", "molecule_type", "sequence"),
    "target_selections": _define_columns(_TEXT, "target", "listed_as", "assembly", "release_date", "reason"),
    "listed_items": _define_columns(_TEXT, "target", "list", "item", "level", "interface_type", "reason")
    | _define_columns(_TEXT, "chain_ids", "molecule_types", "sequences", "ligand", "ligand_name"),
    "training_homologs": {**_define_columns(_TEXT, "target", "chain_id", "homolog"), "identity": _FLOAT64},
    "ligand_labels": {**_MODEL, **_LIGAND_NAMES, "site_chains": _TEXT, "atoms": _INT, "model_ligand": _TEXT}
    | {"coverage": _FLOAT64, "status": _TEXT, **_define_score_columns(LIGAND, _FLOAT64)},
    "residue_labels": {**_RESIDUE, **_define_score_columns(RESIDUE, _FLOAT32, source=_TEXT)},
    "interface_residue_labels": {**_MODEL, "site": _TEXT, **_define_columns(_FLOAT32, *SITE_SCORES)},
    "geometry": {
        **_MODEL,
        **_define_columns(_BOOL, "is_native", "mirrored"),
        **_define_columns(_INT, *_GEOMETRY_COUNTS),
        **_define_columns(_FLOAT64, *_GEOMETRY_CHECKS),
    },
    "differences": {**_RESIDUE, **_define_columns(_FLOAT32, *_DIFFERENCES)}
    | _define_columns(_TEXT, "region", "native_region", "secondary", "native_secondary"),
    "segments": {
        **_MODEL,
        **_define_columns(_INT, "rank", "first_residue", "last_residue"),
        **_define_columns(_FLOAT64, "mean_distance", "largest_distance"),
    },
    "distograms": {
        **_define_columns(_TEXT, "target", "source"),
        "residue": _INT,
        **_define_columns(ARRAY, "edges", "probabilities"),
    },
    "alignments": {"target": _TEXT, "sequences": _INT, "neff": _FLOAT64},
    "reference_models": {**_MODEL, "source": _TEXT, "coordinates": ARRAY},
    "profiles": {"target": _TEXT, "residue": _INT, "state": _INT, "buried": _BOOL},
    "pairs": {
        "target": _TEXT,
        **_define_columns(_TEXT, "model_a", "model_b"),
        **_define_columns(_FLOAT32, "gdt_ts", "tm_score"),
    }
    | {**_define_columns(_FLOAT32, *POSE_COLUMNS, "qs_best"), "chain_order": ARRAY},
    "superpositions": {**_MODEL, **_define_columns(_FLOAT32, *POSE_COLUMNS)},
    "pair_slots": {**_MODEL, "slot": _INT, "coverage": _FLOAT64},
    "features": {**_MODEL, "feature": _TEXT, "value": _FLOAT64},
    "residue_features": {**_MODEL, "feature": _TEXT, "series": ARRAY},
    "weights": _define_columns(_TEXT, "method", "json"),
    "coefficients": {
        **_define_columns(_TEXT, "method", "feature", "feature_group"),
        **_define_columns(_FLOAT64, "coefficient", "standardised"),
    },
    "predictions": {"method": _TEXT, **_MODEL, **_define_columns(_FLOAT64, "score", "score_low", "score_high")}
    | {**_define_columns(_TEXT, "estimates", "basis"), "is_reference": _BOOL, "interface_score": _FLOAT64},
    "residue_predictions": {"method": _TEXT, **_RESIDUE, **_define_columns(_FLOAT32, "distance", "lddt")},
    "interface_residue_predictions": {"method": _TEXT, **_MODEL, "site": _TEXT, "confidence": _FLOAT32},
    "dockq_estimates": {"method": _TEXT, **_MODEL, "interface": _TEXT, "contacts": _INT}
    | dict.fromkeys(DOCKQ_COLUMNS, _FLOAT64),
    "selection_predictions": {"method": _TEXT, **_MODEL, "rank": _INT},
}
SCHEMAS = {name: pa.schema(columns) for name, columns in _COLUMNS.items()}
LABEL_TABLES = {
    MODEL: "labels",
    CHAIN: "chain_labels",
    INTERFACE: "interface_labels",
    RESIDUE: "residue_labels",
    LIGAND: "ligand_labels",
}
FILES = pa.schema({"name": _TEXT, "content": pa.large_binary()})
"""The schema of files that a step wrote, such as figures. It is not a table of the run."""


def extend_schemas(custom_scores: Sequence[Score]) -> Mapping[str, pa.Schema]:
    """Return the schemas with a column for each custom score, in the label table of each of its levels."""
    schemas = dict(SCHEMAS) if custom_scores else SCHEMAS
    for score in custom_scores:
        for table in map(LABEL_TABLES.__getitem__, score.levels):
            schemas[table] = schemas[table].append(pa.field(score.name, _FLOAT64))
    return schemas


def get_sql_type(field: pa.Field) -> str:
    """Get the DuckDB type of `field`."""
    scalars = {_TEXT: "varchar", _INT: "integer", _FLOAT64: "double", _FLOAT32: "float", _BOOL: "boolean"}
    return (scalars | {ARRAY: "float[]", BYTES: "utinyint[]"})[field.type]
