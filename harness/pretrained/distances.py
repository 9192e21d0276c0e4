"""Distance predictors: the `distances` group of the configuration. PyTorch is imported on first use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from harness import limits
from harness.errors import InputError, check_choice, prefix_errors
from harness.io.files import require_existing_path
from harness.pretrained.alignments import list_database_files
from harness.pretrained.trrosetta.checkpoints import load_checkpoints
from harness.protein.distogram import Distogram
from harness.resources import DATA_DIRECTORY
from harness.sources.downloads import Site

_TRROSETTA_SITE, _TRROSETTA_ARCHIVE = "https://files.ipd.uw.edu", "pub/trRosetta/model2019_07.tar.bz2"


def require_networks(*packages: str) -> None:
    """Raise an `InputError` unless PyTorch and `packages` are installed."""
    if not all(find_spec(package) for package in ("torch", *packages)):
        raise InputError("this needs the networks extra; in the project's directory, run: pip install '.[networks]'")


def get_torch_device(name: str) -> Any:
    """Configure PyTorch, and return the device `name`. "auto" selects a GPU if there is one."""
    import torch

    from harness.parallel import get_worker_count

    torch.set_num_threads(get_worker_count())
    # TensorFloat-32 would change probabilities by more than the documented tolerance between devices.
    torch.backends.cudnn.allow_tf32 = False
    try:
        return torch.empty(
            0, device=("cuda" if torch.cuda.is_available() else "cpu") if name == "auto" else name
        ).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"device {name} cannot be used ({str(error).splitlines()[0]})") from None


@dataclass(kw_only=True)
class Distances:
    """Use only the distances that the data set provides. Subclass it to add a predictor."""

    fold: bool | str = "auto"
    references: int = 5
    replace_given: bool = False
    database: str | None = None
    targets: Sequence[str] | str | None = None  # patterns of names; other targets keep their distances

    name = "predicted"
    needs_msa = False

    def __post_init__(self) -> None:
        check_choice("fold", self.fold, ["auto", True, False])
        check_choice("references", self.references, range(1, 51))
        if self.database:
            list_database_files(self.database)

    @property
    def can_predict(self) -> bool:
        return type(self).predict is not Distances.predict

    def get_cache_dependencies(self) -> object:
        """Return what else the predictions depend on, besides the settings, the files they name, and the code."""
        return None

    def predict(self, sequence: str, msa: np.ndarray | None) -> Distogram:
        """Predict the distogram of `sequence`. `msa` is (rows, L) residue types, if `needs_msa` is set."""
        raise NotImplementedError


@dataclass(kw_only=True)
class Esm(Distances):
    """Predict distances from the sequence alone, with ESM-2."""

    model: str = "facebook/esm2_t33_650M_UR50D"
    head: str | None = None
    device: str = "auto"

    name = "esm"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_networks("transformers")
        self._head = require_existing_path(self.head) if self.head else DATA_DIRECTORY / f"{Path(self.model).name}.npz"
        if not self._head.exists():
            shipped_heads = ", ".join(sorted(path.stem for path in DATA_DIRECTORY.glob("esm2*.npz")))
            raise InputError(f"heads ship for {shipped_heads}; for {self.model}, train one with `harness fit esm-head`")

    def get_cache_dependencies(self) -> object:
        return self._head

    def predict(self, sequence: str, msa: np.ndarray | None) -> Distogram:
        limits.MAP_LENGTH.check_value(len(sequence))
        return _load_esm(self.model, self._head, self.device).predict(sequence)


@lru_cache(maxsize=1)
def _load_esm(model: str, head: Path, device: str) -> Any:
    from harness.pretrained.esm.network import EsmDistances

    return EsmDistances(model, head, get_torch_device(device))


@dataclass(kw_only=True)
class TrRosetta(Distances):
    """Predict distances from an alignment, with trRosetta."""

    weights: str | None = None
    networks: int = 5
    mirror: str | None = None
    checksums: Mapping[str, str] = field(default_factory=dict)
    device: str = "auto"

    name = "trrosetta"
    needs_msa = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require_networks()
        check_choice("networks", self.networks, range(1, 6))
        with prefix_errors("weights"):
            site = Site(self.mirror or _TRROSETTA_SITE, checksums=self.checksums, setting="distances.weights")
            self._weights = (
                require_existing_path(self.weights) if self.weights else site.require_file(_TRROSETTA_ARCHIVE).path
            )

    def get_cache_dependencies(self) -> object:
        return self._weights

    def predict(self, sequence: str, msa: np.ndarray | None) -> Distogram:
        from harness.pretrained.trrosetta import network

        if msa is None:
            raise InputError("trRosetta needs an alignment, or a database to search; esm needs neither")
        limits.TRROSETTA_LENGTH.check_value(len(sequence))
        return network.predict_distogram(
            msa, load_checkpoints(self._weights)[: self.networks], get_torch_device(self.device)
        )
