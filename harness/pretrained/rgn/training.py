"""Training of RGN, and prediction with it."""

import io
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch.nn.utils.rnn import pad_sequence

from harness.errors import InputError, check_choice, prefix_errors
from harness.geometry.torsions import compute_backbone_torsions
from harness.io import proteinnet
from harness.io.files import (
    DiskFile,
    escape_file_name,
    list_files_recursively,
    open_decompressed,
    require_existing_path,
)
from harness.io.outputs import OutputDirectory
from harness.io.tertiary import write_tertiary
from harness.pretrained.corpus import read_corpus
from harness.pretrained.distances import get_torch_device
from harness.pretrained.rgn.network import AMINO_ACID_COUNT, Rgn, build_chains, compute_drmsd_loss, compute_torsion_loss
from harness.progress import log, track_progress
from harness.protein.chemistry import CA, C, encode_sequence
from harness.protein.similarity import has_homolog
from harness.store.keys import compute_cache_key

_MUTABLE_ON_RESUME = ("epochs", "predict", "device", "out", "validation", "workers")


@dataclass(frozen=True)
class RgnSettings:
    """The settings of `harness rgn`, documented in conf/rgn.yaml."""

    name: str
    out: str
    train: str | None
    validation: str | None
    predict: Sequence[str]
    exclude: Sequence[str]
    network: dict[str, Any]
    epochs: int
    batch_size: int
    learning_rate: float
    learning_rate_decay: float
    betas: Sequence[float]
    gradient_norm: float
    longest: int
    torsion_weight: float
    atoms: str
    seed: int
    device: str
    workers: int | None = field(default=None)


@dataclass(frozen=True)
class _Chain:
    id: str
    sequence: str
    inputs: torch.Tensor
    backbone: torch.Tensor  # NaN where masked
    torsions: torch.Tensor


class RgnJob:
    """Trains the network and predicts with it. `render_curve(curve, is_final)` returns the curve's files by name."""

    def __init__(self, settings: RgnSettings, render_curve: Callable[[pd.DataFrame, bool], dict[str, str]]) -> None:
        self._render_curve = render_curve
        check_choice("atoms", settings.atoms, ["ca", "backbone"])
        self.settings, self.device = settings, get_torch_device(settings.device)
        self.directory = Path(settings.out).expanduser() / "networks" / escape_file_name(settings.name)
        prediction_directory = Path(settings.out).expanduser() / "predictions" / escape_file_name(settings.name)
        # Release 0.1.0 wrote no output manifest. A checkpoint of another program is rejected when it is read.
        has_checkpoint = (self.directory / "checkpoint.npz").exists()
        checkpoint_paths = [self.directory / name for name in ("checkpoint.npz", "curve.csv", "curve.svg")]
        self.checkpoint_output = OutputDirectory(
            self.directory, legacy_files=checkpoint_paths if has_checkpoint else ()
        )
        self.prediction_output = OutputDirectory(
            prediction_directory, legacy_files=prediction_directory.glob("*.tertiary") if has_checkpoint else ()
        )
        torch.manual_seed(settings.seed)
        self.network = Rgn(**settings.network).to(self.device)
        self.optimiser = torch.optim.Adam(self.network.parameters(), settings.learning_rate, (*settings.betas,))  # type: ignore[arg-type]
        self.curve: list[dict[str, float]] = []

    def run(self) -> None:
        """Resume from any checkpoint, train for the remaining epochs, and write the predictions."""
        settings = self.settings
        is_resumed = self._load_checkpoint()
        if settings.train:
            if len(self.curve) <= settings.epochs:
                self._train_network()
        elif not is_resumed:
            raise InputError(f"set train to a ProteinNet file: there is no trained network in {self.directory}")
        for path in [settings.predict] if isinstance(settings.predict, str) else settings.predict:
            self._write_predictions(self._read_chains(path))

    def _read_chains(self, path: str) -> list[_Chain]:
        chains: list[_Chain] = []
        for file in list_files_recursively(require_existing_path(path)):
            with prefix_errors(file.name), open_decompressed(file) as stream:
                chains += map(self._convert_record, map(proteinnet.parse_record, proteinnet.split_records(stream)))
        return chains

    def _convert_record(self, record: proteinnet.Record) -> _Chain:
        inputs = np.eye(AMINO_ACID_COUNT + 1, dtype=np.float32)[encode_sequence(record.sequence)][:, :AMINO_ACID_COUNT]
        if rows := self.settings.network["profile_rows"]:
            if record.profile is None or (rows % record.profile.shape[1] and rows > record.profile.shape[1]):
                raise InputError(f"{record.id} has no profile of {rows} rows; set network.profile_rows, 0 for none")
            # The published networks take the 21 rows twice.
            inputs = np.hstack([inputs, np.tile(record.profile, 2)[:, :rows]])
        backbone = record.native.coordinates[:, : C + 1] if record.native else np.full((len(inputs), 3, 3), np.nan)
        tensors = (inputs, backbone, np.roll(compute_backbone_torsions(backbone), 1, axis=1))
        return _Chain(record.id, record.sequence, *(torch.tensor(values, dtype=torch.float32) for values in tensors))

    def _make_batches(self, chains: Sequence[_Chain], rng: np.random.Generator | None = None) -> list[list[_Chain]]:
        """Batch chains of similar length, to minimise padding."""
        jitter = rng.uniform(0.95, 1.05, len(chains)) if rng else 1
        order = np.argsort(np.array([len(chain.inputs) for chain in chains]) * jitter, kind="stable")
        size = self.settings.batch_size
        batches = [[chains[index] for index in order[start : start + size]] for start in range(0, len(order), size)]
        return [batches[index] for index in rng.permutation(len(batches))] if rng else batches

    def _pad_batch(self, tensors: Iterator[torch.Tensor], value: float) -> torch.Tensor:
        return pad_sequence(list(tensors), batch_first=True, padding_value=value).to(self.device)

    def _predict_torsions(self, batch: Sequence[_Chain]) -> torch.Tensor:
        lengths = torch.tensor([len(chain.inputs) for chain in batch], device=self.device)
        return self.network(self._pad_batch((chain.inputs for chain in batch), 0), lengths)

    def _compute_losses(self, batch: Sequence[_Chain]) -> torch.Tensor:
        """Compute (3, batch): dRMSD, torsion loss, and the unmasked length by which RGN weights a chain."""
        torsions, atoms = self._predict_torsions(batch), [CA] if self.settings.atoms == "ca" else [0, CA, C]
        native = self._pad_batch((chain.backbone for chain in batch), np.nan)
        drmsd = compute_drmsd_loss(build_chains(torsions)[:, :, atoms].flatten(1, 2), native[:, :, atoms].flatten(1, 2))
        torsion_error = compute_torsion_loss(torsions, self._pad_batch((chain.torsions for chain in batch), np.nan))
        return torch.stack([drmsd, torsion_error, native[:, :, CA, 0].isfinite().sum(dim=1)])

    def _read_labelled_chains(self, path: str) -> list[_Chain]:
        chains = [chain for chain in self._read_chains(path) if chain.backbone[:, CA, 0].isfinite().sum() > 1]
        if not chains:
            raise InputError(f"{path} has no record with coordinates")
        return chains

    def _train_network(self) -> None:
        settings = self.settings
        assert settings.train
        excluded_sequences = [entry.structure.sequence for entry in read_corpus(settings.exclude)]
        candidates = [
            chain for chain in self._read_labelled_chains(settings.train) if len(chain.inputs) <= settings.longest
        ]
        chains = [
            chain
            for chain in track_progress(candidates, "removing homologs")
            if not has_homolog(chain.sequence, excluded_sequences)
        ]
        validation = self._read_labelled_chains(settings.validation) if settings.validation else []
        log.info(f"{settings.name}: training on {len(chains)} chains; {len(candidates) - len(chains)} are excluded")
        if not chains:
            raise InputError(
                f"no chain of train={settings.train} is left after applying longest={settings.longest} and exclude"
            )
        # Epoch 0 only evaluates the untrained network.
        for epoch in range(len(self.curve), settings.epochs + 1):
            row = {"epoch": float(epoch)}
            for name, losses in (
                ("training", self._train_epoch(chains, epoch) if epoch else []),
                ("validation", self._evaluate_chains(validation)),
            ):
                if losses:
                    drmsd, torsion_error, _ = torch.cat(losses, dim=1).mean(dim=1).tolist()
                    row |= {f"{name}_drmsd": drmsd, f"{name}_torsion_loss": torsion_error}
            self.curve.append(row)
            self._save_checkpoint()
            log.info(f"{settings.name}: " + ", ".join(f"{name} {value:.3g}" for name, value in row.items()))

    def _train_epoch(self, chains: Sequence[_Chain], epoch: int) -> list[torch.Tensor]:
        # Seeded by the epoch, so that a resumed run equals an uninterrupted one.
        rng = np.random.default_rng([self.settings.seed, epoch])
        torch.manual_seed(int(rng.integers(2**31)))
        self.network.train()
        self.optimiser.param_groups[0]["lr"] = self.settings.learning_rate * self.settings.learning_rate_decay ** (
            epoch - 1
        )
        losses = []
        for batch in track_progress(self._make_batches(chains, rng), f"epoch {epoch}"):
            drmsd, torsion_error, lengths = batch_losses = self._compute_losses(batch)
            self.optimiser.zero_grad()
            ((drmsd + self.settings.torsion_weight * torsion_error) @ lengths / lengths.sum()).backward()
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), self.settings.gradient_norm)
            self.optimiser.step()
            losses.append(batch_losses.detach())
        return losses

    @torch.no_grad()
    def _evaluate_chains(self, chains: Sequence[_Chain]) -> list[torch.Tensor]:
        self.network.eval()
        return [self._compute_losses(batch) for batch in self._make_batches(chains)]

    @torch.no_grad()
    def _write_predictions(self, chains: Sequence[_Chain]) -> None:
        self.network.eval()
        for batch in track_progress(self._make_batches(chains), "predicting"):
            for chain, backbone in zip(batch, build_chains(self._predict_torsions(batch).cpu().double()), strict=True):
                text = write_tertiary(backbone[: len(chain.inputs)].numpy())
                self.prediction_output.write({f"{escape_file_name(chain.id)}.tertiary": text})
        log.info(f"wrote {len(chains)} predictions to {self.prediction_output.root}")

    def _get_fixed_settings(self) -> dict[str, Any]:
        fixed_settings = {
            name: value for name, value in asdict(self.settings).items() if name not in _MUTABLE_ON_RESUME
        }
        return dict(
            json.loads(
                json.dumps(
                    fixed_settings
                    | {"train": self.settings.train and compute_cache_key(require_existing_path(self.settings.train))}
                )
            )
        )

    def _save_checkpoint(self) -> None:
        """Save the checkpoint as plain arrays, so that loading it runs no code."""
        tensors = {f"network/{name}": value for name, value in self.network.state_dict().items()}
        for index, state in self.optimiser.state_dict()["state"].items():
            tensors |= {f"adam/{index}/{name}": value for name, value in state.items()}
        content, metadata = io.BytesIO(), json.dumps({"recipe": self._get_fixed_settings(), "curve": self.curve})
        np.savez(
            content,
            allow_pickle=False,
            notes=metadata,
            **{name: value.cpu().numpy() for name, value in tensors.items()},
        )
        curve = pd.DataFrame(self.curve).astype({"epoch": int})
        is_final = len(self.curve) > self.settings.epochs
        self.checkpoint_output.write({"checkpoint.npz": content.getvalue(), **self._render_curve(curve, is_final)})

    def _load_checkpoint(self) -> bool:
        file = DiskFile(self.directory / "checkpoint.npz")
        if not file.path.exists():
            return False
        with prefix_errors(file.name), open_decompressed(file) as stream, np.load(stream, allow_pickle=False) as arrays:
            if "notes" not in arrays:
                raise InputError("it is not a checkpoint of `harness rgn`; move it, or set another name")
            metadata = json.loads(str(arrays["notes"]))
            tensors = {name: torch.from_numpy(arrays[name]) for name in arrays if name != "notes"}
        for name, value in self._get_fixed_settings().items():
            if metadata["recipe"].get(name) != value and (self.settings.train or name == "network"):
                raise InputError(f"{file.name} was trained with another {name}; set another name, or delete it")
        self.curve = metadata["curve"]
        self.network.load_state_dict({key[8:]: value for key, value in tensors.items() if key.startswith("network/")})
        state: dict[int, dict[str, torch.Tensor]] = {}
        for key in filter(lambda key: key.startswith("adam/"), tensors):
            _, index, name = key.split("/")
            state.setdefault(int(index), {})[name] = tensors[key]
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": state})
        return True
