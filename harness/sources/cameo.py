"""CAMEO: a directory of current complexes, or an archive of one of the two discontinued categories."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from harness.errors import InputError, check_choice
from harness.io.files import DiskFile, File
from harness.protein.confidence import BFACTOR_UNITS
from harness.sources.base import Unit
from harness.sources.bundles import RenamedFile, list_archive_members
from harness.sources.public import PublicSource, read_manifest
from harness.target.files import BfactorEstimate, TargetFiles

_TARGET_PATTERN = r"(?:^|/)(?P<week>\d{4}[.-]\d\d[.-]\d\d)/(?P<chain>[^_/]+_[^_/]+)"
_PATH_PATTERNS = {
    "quality_estimation": _TARGET_PATTERN
    + r"_(?P<server>\d+)_(?P<number>\d+)/(?:(?P<native>target)|model|servers/server(?P<method>\d+)/qe_pred-1)\.pdb$",
    "modeling": _TARGET_PATTERN
    + r"/(?:(?P<native>target)|servers/server(?P<server>\d+)/model-(?P<number>\d+)/model-\d+)\.pdb$",
    "complexes": r"(?:^|/)(?P<week>\d{4}-\d\d-\d\d)[_/](?:\d{4}-\d\d-\d\d_)?(?P<chain>\d{8})/(?:.*/)?"
    r"(?:biounit/\d+/(?P<native>reference)|(?:server)?(?P<server>[^/]+)/(?:model-)?(?P<number>\d+)/model-\d+)"
    r"\.(?:cif|pdb)(?:\.gz)?$",
}
_DISCONTINUED_MESSAGE = (
    "CAMEO has ended quality estimation and single-chain modelling, and may no longer offer their archives"
)


@dataclass(kw_only=True)
class Cameo(PublicSource):
    """The CAMEO targets of one category, from `first_week` to `last_week`."""

    category: str = "auto"
    period: str = "1-month"
    first_week: str | None = None
    last_week: str | None = None
    server_units: Mapping[str, str] = field(default_factory=dict)

    def iter_units(self) -> Iterator[Unit]:
        manifest = read_manifest("cameo")
        check_choice("dataset.category", self.category, ["auto", *_PATH_PATTERNS])
        check_choice("dataset.period", self.period, manifest["periods"])
        for server, unit in self.server_units.items():
            check_choice(f"dataset.server_units.{server}", unit, BFACTOR_UNITS)
        first_week = _normalize_date(self.first_week or "0000-00-00")
        last_week = _normalize_date(self.last_week or "9999-99-99")
        archive, targets = self._get_archive(manifest), dict[str, list[tuple[dict[str, Any], File]]]()
        patterns = [pattern for category, pattern in _PATH_PATTERNS.items() if self.category in ("auto", category)]
        matches = ((pattern, files) for pattern in patterns if (files := list_archive_members(archive, pattern)))
        pattern, files = next(matches, ("", []))
        for file in files:
            parts = next(re.finditer(pattern, file.name)).groupdict()
            if first_week <= _normalize_date(parts["week"]) <= last_week:
                targets.setdefault(f"{_normalize_date(parts['week'])}_{parts['chain']}", []).append((parts, file))
        if not targets:
            example = "2026-06-20_00000082/SERVER/1/model-1.cif"
            raise InputError(
                "it has no target in the weeks asked for"
                if files
                else f"{archive.name} holds no CAMEO target, such as {example}"
            )
        for name in self.select_targets(targets):
            yield self._build_target(name, targets[name], manifest["servers"])

    def _get_archive(self, manifest: Mapping[str, Any]) -> DiskFile:
        site = self.create_site(manifest)
        category = "quality_estimation" if self.category == "auto" else self.category
        path = manifest["archive"].format(category=category, period=self.period)
        if site.local_copy:
            return (site.get_file(path) if site.local_copy.is_dir() else None) or DiskFile(site.local_copy)
        if category == "complexes":
            raise InputError("no address is known for CAMEO's complexes; set dataset.path to a directory of them")
        try:
            archive = site.require_file(path)
        except InputError as error:
            raise InputError(
                f"{_DISCONTINUED_MESSAGE}. "
                f"dataset.path reads an old archive, or a directory of current complexes ({error})"
            ) from None
        site.log_download_date(archive)
        return archive

    def _build_target(
        self, name: str, files: list[tuple[dict[str, Any], File]], servers: Mapping[int, Any]
    ) -> TargetFiles:
        natives, models, estimates = [], [], []
        for parts, file in files:
            prefix = "server" if str(parts["server"]).isdigit() else ""
            model = f"{prefix}{parts['server']}_{parts['number']}"
            if parts["native"]:
                natives.append(file)
            elif parts.get("method"):
                server = f"server{parts['method']}"
                method, unit = servers.get(int(parts["method"]), (server, None))
                setting = f"+dataset.server_units.{server}"
                estimates.append(
                    BfactorEstimate(method, model, file, self.server_units.get(server, unit or "auto"), setting)
                )
            else:
                models.append(RenamedFile(f"{file.name}/{model}", file))
        skip_reason = "it has no public native" if not natives else "" if models else "it has no models"
        return TargetFiles(
            name,
            tuple(models),
            native=next(iter(natives), None),
            other_natives=tuple(file for file in natives[1:] if "/biounit/" in file.name),
            estimates=tuple(estimates),
            skipped=skip_reason,
            model_number=r"_\d+$",
        )


def _normalize_date(text: str) -> str:
    if not re.fullmatch(r"\d{4}[.-]\d\d[.-]\d\d", str(text)):
        raise InputError(f"a week must be a date such as 2020-06-20, got {text!r}")
    return text.replace(".", "-")
