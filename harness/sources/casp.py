"""CASP 8 to 16: the targets of each edition, and the source of their labels."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from harness.errors import InputError, check_choice, format_name_list
from harness.io.casp_tables import Domain
from harness.io.files import File, MemoryFile
from harness.io.names import to_name_list
from harness.progress import log
from harness.sources.base import Problem, Unit
from harness.sources.casp_site import NATIVE_PATTERN, CaspSite
from harness.sources.predictions import find_natives
from harness.sources.public import PublicSource, read_manifest
from harness.sources.tables import SourceWithPredictions
from harness.target.files import TargetFiles

_SERVER_ARCHIVES = {"1": ".stage1.3D.srv.tar.gz", "2": ".stage2.3D.srv.tar.gz", "all": ".3D.srv.tar.gz"}
_FIRST_ASSEMBLY_EDITION = 15


@dataclass(kw_only=True)
class Casp(PublicSource, SourceWithPredictions):
    """One CASP edition, downloaded from the Prediction Center or read from a local copy."""

    edition: int
    stage: int | str = 2
    unit: str | Sequence[str] = "targets"
    phase: int | None = None
    labels: str = "auto"
    submissions: bool = True
    domains: str | None = None
    groups: str | None = None
    target_list: str | None = None
    natives: str | None = None

    def iter_units(self) -> Iterator[Unit]:
        check_choice("dataset.edition", self.edition, range(8, 17))
        check_choice("dataset.stage", str(self.stage), _SERVER_ARCHIVES if 10 <= self.edition <= 14 else ["all"])
        unit_choices = ["targets", "domains"]
        if self.edition >= _FIRST_ASSEMBLY_EDITION:
            unit_choices.append("assemblies")
        for unit in to_name_list(self.unit) or [""]:
            check_choice("dataset.unit", unit, unit_choices)
        check_choice("dataset.labels", self.labels, ["auto", "ours", "official"])
        manifest = read_manifest(f"casp{self.edition}")
        check_choice("dataset.phase", self.phase, [None, *manifest.get("phases", ())])
        return _EditionLoader(self, manifest).iter_units()


def _is_assembly(name: str) -> bool:
    return bool(re.fullmatch(r"H.*|T[^-]*o(v\d)?", name))


def _get_parent_target(name: str) -> str:
    """Get the name of the target that a domain belongs to."""
    return name.partition("-")[0]


def _rename_to_phase(name: str, phase: int) -> str:
    """Set the first digit of a CASP16 name, which is its phase.

    >>> _rename_to_phase("T2206-D1", 1)
    'T1206-D1'
    """
    return f"{name[0]}{phase}{name[2:]}"


class _EditionLoader:
    def __init__(self, settings: Casp, manifest: Mapping[str, Any]) -> None:
        self._settings, self._manifest, self._kinds = settings, manifest, to_name_list(settings.unit)
        pages = {name: getattr(settings, name) for name in ("domains", "groups", "target_list")}
        self._casp = CaspSite(settings.edition, manifest, settings.create_site(manifest), pages)
        self._stage, self._has_chains = str(settings.stage), bool(set(self._kinds) - {"assemblies"})
        self._natives = self._read_natives()

    def iter_units(self) -> Iterator[Unit]:
        casp, settings = self._casp, self._settings
        targets = self._select_phase(
            [self._resolve_label_source(self._build_target(name)) for name in self._select_names()]
        )
        valid_targets = [target for target in targets if not target.skipped]
        parent_targets = {_get_parent_target(target.name) for target in valid_targets}
        archives = casp.list_submission_archives(parent_targets, self._stage) if settings.submissions else []
        label_source_counts = Counter("official" if target.official else "native" for target in valid_targets)
        downloads = [*archives, *(path for target in valid_targets for path in self._list_model_archives(target))]
        log.info(
            f"CASP{settings.edition}: {len(valid_targets)} of {len(targets)} targets can be labelled, "
            f"{label_source_counts['native']} from natives and {label_source_counts['official']} from official tables; "
            f"{casp.site.describe_pending_downloads(downloads)}"
        )
        submissions = casp.fetch_submissions(archives, self._stage)
        yield from casp.problems
        for target in targets:
            try:
                yield (
                    target
                    if target.skipped
                    else self._fetch_models(target, submissions.get(_get_parent_target(target.name), {}))
                )
            except InputError as error:
                yield TargetFiles(target.name, skipped=str(error))
        if settings.predictions:
            yield replace(settings.collect_predictions(), groups=casp.groups)

    def _select_phase(self, targets: list[TargetFiles]) -> list[TargetFiles]:
        """Keep one copy of each target that was released in several phases, since the copies share a native.

        That is the copy of `dataset.phase`, or else the first in the manifest's order that can be labelled.
        """
        phases, requested = self._manifest.get("phases"), self._settings.phase
        if not phases:
            return targets
        candidates = [target for target in targets if requested is None or int(target.name[1]) == requested]
        priorities = {str(phase): index for index, phase in enumerate(phases)}
        selected_copies: dict[str, str] = {}
        for target in sorted(candidates, key=lambda item: (bool(item.skipped), priorities.get(item.name[1], 0))):
            selected_copies.setdefault(
                _rename_to_phase(_get_parent_target(target.name), 1), _get_parent_target(target.name)
            )
        selected_names = set(selected_copies.values())
        if omitted := sorted({_get_parent_target(target.name) for target in targets} - selected_names):
            log.info(
                f"left out as copies from another phase: {format_name_list(omitted, 4)}; dataset.phase selects a phase"
            )
        return [target for target in candidates if _get_parent_target(target.name) in selected_names]

    def _get_listed_name(self, name: str) -> str:
        """Get the name that a target or domain has in the sequence file, which lists only CASP16's phase 1."""
        base_name = _get_parent_target(name).removesuffix("o")
        is_copy = "phases" in self._manifest and base_name not in self._casp.sequences
        return _rename_to_phase(base_name, 1) if is_copy else base_name

    def _read_natives(self) -> dict[str, list[File]]:
        """Read the natives by target or domain.

        H1171v1 and H1171v2 are two natives of H1171, unless each was a separate target.
        """
        kinds = ["targets"] if self._has_chains else []
        if "assemblies" in self._kinds:
            kinds.append("assemblies")
        if "domains" in self._kinds or (self._has_chains and "targets" not in self._manifest["natives"]):
            kinds.append("domains")
        files = {
            name: file for kind in kinds for name, file in self._casp.fetch_natives(kind).items()
        } | self._read_user_natives()
        natives: dict[str, list[File]] = {}
        for name, file in sorted(files.items()):
            unversioned = re.sub(r"v\d", "", name)
            is_version = self._is_listed(unversioned) and not self._is_listed(name)
            natives.setdefault(unversioned if is_version else name, []).append(file)
        return natives

    def _is_listed(self, name: str) -> bool:
        base_name = self._get_listed_name(name)
        return base_name in self._casp.sequences or (_is_assembly(name) and base_name in self._casp.stoichiometries)

    def _read_user_natives(self) -> dict[str, File]:
        """Read `dataset.natives`, with the target names in CASP's letter case."""
        natives = {}
        for user_name, file in (find_natives(self._settings.natives) if self._settings.natives else {}).items():
            name = user_name[0].upper() + user_name[1:].lower().replace("-d", "-D")
            if re.fullmatch(NATIVE_PATTERN, name):
                natives[name] = file
            else:
                reason = "it is not named after a CASP target, such as T0950, T0950-D1, H1106 or T1187o"
                self._casp.problems.append(Problem(file.name, reason))
        return natives

    def _select_names(self) -> list[str]:
        """Select the units to evaluate. A target's name in `dataset.targets` also selects its domains."""
        casp, known_names = self._casp, {*self._casp.sequences, *self._natives}
        if not casp.sequences:
            first, last = self._manifest["targets"]
            known_names |= {f"T{number:04}" for number in range(first, last + 1)} - {name[:5] for name in known_names}
        if self._settings.phase is not None:
            known_names |= {_rename_to_phase(name, self._settings.phase) for name in casp.sequences}
        chain_targets = {_get_parent_target(name) for name in known_names if not _is_assembly(name)}
        names = set(chain_targets) if "targets" in self._kinds else set()
        if "domains" in self._kinds:
            domains = {domain.name for domain in casp.domains if domain.target in chain_targets or not casp.sequences}
            if not (domains := domains | {name for name in self._natives if "-" in name}):
                raise InputError(
                    "dataset.unit=domains needs the domain definitions; name their file with dataset.domains"
                )
            names |= domains | {
                name for name in chain_targets - set(map(_get_parent_target, domains)) if name.startswith("T")
            }
        if "assemblies" in self._kinds:
            names |= set(filter(_is_assembly, known_names))
            copy_counts = {
                name: sum(casp.stoichiometries.get(self._get_listed_name(name), ())) for name in chain_targets
            }
            names |= {f"{name}o" for name, copy_count in copy_counts.items() if name[0] == "T" and copy_count > 1}
        selected_names = set(self._settings.select_targets(names | set(map(_get_parent_target, names))))
        return sorted(name for name in names if {name, _get_parent_target(name)} & selected_names)

    def _build_target(self, name: str) -> TargetFiles:
        target = TargetFiles(name, sequence=self._build_sequence_file(name), groups=self._casp.groups)
        if _is_assembly(name):
            return self._attach_natives(replace(target, category="heteromer" if name[0] == "H" else "homomer"), name)
        if "-" not in name and "targets" not in self._kinds:
            return replace(target, skipped="it has no domain definition")
        siblings = self._list_domains(_get_parent_target(name))
        domains = [domain for domain in siblings if name in (domain.name, domain.target)]
        classes = sorted({domain.category for domain in domains if domain.category})
        target = replace(target, category=classes[0] if len(classes) == 1 else "mixed" if classes else None)
        # For a single-domain target, only the domain's native may be public.
        if "-" in name or (name not in self._natives and len(siblings) == 1 and siblings[0].name in self._natives):
            target = replace(target, domain=domains[0].ranges, is_domain=True, has_other_domains=len(siblings) > 1)
            return self._attach_natives(
                target, _get_parent_target(name) if _get_parent_target(name) in self._natives else domains[0].name
            )
        return self._attach_natives(target, name)

    def _attach_natives(self, target: TargetFiles, name: str) -> TargetFiles:
        natives = self._natives.get(name, [])
        return replace(target, native=next(iter(natives), None), other_natives=tuple(natives[1:]))

    def _list_domains(self, target: str) -> list[Domain]:
        """List a target's domains. One that is known only from a native's name has the extent of that native."""
        native_domains = {
            name: Domain(target, name, (), None) for name in self._natives if name.startswith(f"{target}-")
        }
        return list(
            (
                native_domains | {domain.name: domain for domain in self._casp.domains if domain.target == target}
            ).values()
        )

    def _build_sequence_file(self, name: str) -> File | None:
        """Build the FASTA file. None for an assembly with no published stoichiometry, which is then inferred."""
        base_name = self._get_listed_name(name)
        subunits = self._casp.sequences.get(base_name, [])
        copy_counts = self._casp.stoichiometries.get(base_name, []) if _is_assembly(name) else [1]
        if not subunits or len(copy_counts) != len(subunits):
            return None
        chains = [subunit for subunit, count in zip(subunits, copy_counts, strict=True) for _ in range(count)]
        return MemoryFile(f"{base_name}.fasta", ":".join(chains).encode())

    def _resolve_label_source(self, target: TargetFiles) -> TargetFiles:
        labels = self._settings.labels
        if target.skipped or (target.native and labels != "official"):
            return target
        if labels == "ours":
            return replace(target, skipped="it has no public native")
        try:
            if official := self._find_result_table(target.name):
                return replace(target, official=official)
        except InputError as error:
            return replace(target, skipped=str(error))
        missing_inputs = (
            "no official result table" if labels == "official" else "no public native and no official result table"
        )
        has_domains = (
            "-" not in target.name and not _is_assembly(target.name) and len(self._list_domains(target.name)) > 1
        )
        hint = "; dataset.unit=domains labels its domains" if has_domains else ""
        return replace(target, skipped=f"it has {missing_inputs}{hint}")

    def _find_result_table(self, name: str) -> File | None:
        fetch_table = self._casp.fetch_result_table
        if _is_assembly(name):
            return fetch_table(name) or fetch_table(f"{name}_v1")
        if "-" in name:
            return fetch_table(name)
        # A single-domain target is published under the domain's name.
        return fetch_table(name) or (
            None if len(self._list_domains(name)) > 1 or fetch_table(f"{name}-D2") else fetch_table(f"{name}-D1")
        )

    def _list_model_archives(self, target: TargetFiles) -> list[str]:
        """List the model archive, then one of named models if a result table must match stage 1's anonymous ones."""
        name, area = _get_parent_target(target.name), self._casp.area
        if self._settings.edition >= _FIRST_ASSEMBLY_EDITION:
            directory = "oligo" if _is_assembly(name) else "RNA" if name[0] == "R" else "regular"
            return [f"{area}/predictions/{directory}/{name}.tar.gz"]
        stages = [self._stage, "all"] if target.official and self._stage == "1" else [self._stage]
        return [f"{area}/server_predictions/{name}{_SERVER_ARCHIVES[stage]}" for stage in stages]

    def _fetch_models(self, target: TargetFiles, submissions: Mapping[str, File]) -> TargetFiles:
        site, (models, *named_archives) = self._casp.site, self._list_model_archives(target)
        target = replace(target, models=(site.require_file(models),), submissions=tuple(submissions.items()))
        named_models = named_archives and (
            site.get_file(named_archives[0]) or site.get_file(models.replace(".stage1.", ".stage2."))
        )
        return replace(target, named_models=(named_models,)) if named_models else target
