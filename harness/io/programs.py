"""The file layouts of structure predictors. To support another program, add an entry to `PROGRAMS`."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from pathlib import PurePosixPath

from harness.io.files import COMPRESSION_SUFFIX, get_base_name


@dataclass(frozen=True)
class Program:
    """A file layout. `model_pattern` matches a model file's stem; its named groups fill the other file names.

    The groups with a meaning are `job`; `rank`, which counts from `first_rank`; `seed`; and `key`, under which a file
    that several models share lists this one. Files that agree in all groups but `form` are one model.
    """

    name: str  # unless the content of the score files names another program
    model_pattern: str
    summaries: tuple[str, ...] = ()  # small files with its scores; a later one overrides an earlier
    details: tuple[str, ...] = ()  # large files with its PAE and pLDDT, read only when needed
    first_rank: int = 0
    directory_pattern: str = ""  # matches the end of the directory's path; what precedes it is the job's directory
    is_copy: bool = False  # of a model that the job may also have under another name
    unit: str = "plddt"
    is_generic_name: bool = False  # the name is ambiguous, so it needs a score file, a seed or `header_marker`
    header_marker: bytes = b""  # what the program writes at the start of a model's file


_FORM = r"(?P<form>(un)?relaxed)"
_AF2_SUMMARIES = ("ranking_debug.json", "iptm_ptm.json")
_AF2_DETAILS = ("pae_{key}.json", "confidence_{key}.json")
_AF3_SUMMARIES = ("{prefix}summary_confidences.json",)
_AF3_DETAILS = ("{prefix}confidences.json",)
_AF3_SAMPLE = r"seed-(?P<seed>\d+)_sample-(?P<sample>\d+)"
_COLABFOLD_RUN = r"(?P<run>(?!.*\.r\d+$).+)"  # NAME.r0 is an intermediate of --save-recycles
_MASSIVEFOLD_MODEL = rf"(?P<run>.+?_)??({_FORM}_)?(?P<key>model_\d_.*pred_\d+|af3_seed_.+)"
_MASSIVEFOLD_SUMMARIES = (
    "confidences/{key}.json",
    "confidences/{stem}.json",
    "ranking_ptm.json",
    "ranking_iptm.json",
    "ranking_debug.json",
)
_JOB_PREDICTIONS_DIRECTORY = r"(predictions/[^/]+)?"
PROGRAMS = (
    Program(
        "ColabFold",
        rf"(?P<job>.+)_{_FORM}_rank_(?P<rank>\d+)_{_COLABFOLD_RUN}",
        details=("{job}_scores_rank_{rank}_{run}.json", "{job}_unrelaxed_rank_{rank}_{run}_scores.json"),
        first_rank=1,
    ),
    # ColabFold adds the ranks to the names only when a job ends.
    Program(
        "ColabFold",
        rf"(?P<job>.+)_{_FORM}_(?P<run>(alphafold2|deepfold).*_model_\d_seed_\d+)",
        details=("{job}_scores_{run}.json",),
    ),
    Program("AlphaFold2", rf"{_FORM}_(?P<key>model_\d.*)", _AF2_SUMMARIES, _AF2_DETAILS),
    Program("AlphaFold2", r"(?P<key>AlphaLink2_model_\d+_seed_.+)", _AF2_SUMMARIES, _AF2_DETAILS),
    Program("AlphaFold2", r"ranked_(?P<rank>\d+)", _AF2_SUMMARIES, _AF2_DETAILS, is_copy=True),
    Program("MassiveFold", rf"ranked_(?P<rank>\d+)_{_MASSIVEFOLD_MODEL}", _MASSIVEFOLD_SUMMARIES),
    Program("MassiveFold", _MASSIVEFOLD_MODEL, _MASSIVEFOLD_SUMMARIES, is_generic_name=True),
    Program(
        "Boltz",
        r"(?P<job>.+)_model_(?P<rank>\d+)",
        ("confidence_{stem}.json",),
        ("pae_{stem}.npz", "plddt_{stem}.npz"),
        directory_pattern=_JOB_PREDICTIONS_DIRECTORY,
        is_generic_name=True,
    ),
    Program(
        "AlphaFold Server",
        r"(?P<job>.+)_model_(?P<rank>\d+)",
        ("{job}_summary_confidences_{rank}.json",),
        ("{job}_full_data_{rank}.json",),
        is_generic_name=True,
        header_marker=b"alphafoldserver.com",
    ),
    Program(
        "OpenFold3",
        r"(?P<prefix>(?P<job>.+?)(_seed_(?P<seed>\d+))?_sample_(?P<sample>\d+)_)model",
        ("{prefix}confidences_aggregated.json",),
        ("{prefix}confidences.json", "{prefix}confidences.npz"),
        directory_pattern=r"(seed_(?P<run>\d+))?",
        is_generic_name=True,
    ),
    # RoseTTAFold3, and AlphaPulldown with AlphaFold 3, write these three layouts too.
    Program(
        "AlphaFold 3",
        r"(?P<prefix>((?P<job>.+?)(_seed-\d+_sample-\d+)?_)?)model",
        (*_AF3_SUMMARIES, "../ranking_scores.csv", "../{job}_ranking_scores.csv"),
        _AF3_DETAILS,
        directory_pattern=_AF3_SAMPLE,
    ),
    Program("AlphaFold 3", rf"(?P<prefix>(?P<job>.+)_{_AF3_SAMPLE}_)model", _AF3_SUMMARIES, _AF3_DETAILS),
    Program(
        "AlphaFold 3",
        r"(?P<prefix>(?P<job>.+)_)model",
        _AF3_SUMMARIES,
        _AF3_DETAILS,
        is_copy=True,
        is_generic_name=True,
    ),
    Program(
        "IntelliFold",
        rf"(?P<job>.+)_{_AF3_SAMPLE}",
        ("{stem}_summary_confidences.json",),
        ("{stem}_confidences.json",),
        directory_pattern=_JOB_PREDICTIONS_DIRECTORY,
    ),
    Program(
        "Chai-1",
        r"pred\.model_idx_(?P<sample>\d+)",
        ("ranking_model_idx_{sample}.json", "scores.model_idx_{sample}.npz"),
        ("pae_model_idx_{sample}.npz",),
        directory_pattern=r"(trunk_(?P<trunk>\d+))?",
    ),
    Program("Chai-1", r"pred\.rank_(?P<rank>\d+)", ("scores.rank_{rank}.json",), ("pae.rank_{rank}.npy",)),
    Program(
        "Protenix",
        r"(?P<prefix>(?P<job>.+?)(_seed_\d+)?)_sample_(?P<sample>\d+)",
        ("{prefix}_summary_confidence_sample_{sample}.json",),
        ("{prefix}_full_data_sample_{sample}.json",),
        directory_pattern=r"(seed_(?P<seed>\d+)/predictions)?",
        is_generic_name=True,
    ),
    Program(
        "AlphaFold DB",
        r"(?P<job>AF-.+)-model_v(?P<version>\d+)",
        details=("{job}-predicted_aligned_error_v{version}.json", "{job}-confidence_v{version}.json"),
    ),
    Program("RoseTTAFold2", r"(?P<run>model_\d+)_pred", details=("{run}.npz",)),
    Program("RoseTTAFold", r"model_(?P<rank>\d+)\.crderr", first_rank=1, unit="error"),
    Program("RoseTTAFold", r"(?P<job>.+)\.e2e", unit="fraction"),
    Program("Robetta", r"(?P<job>robetta_models_.+)", unit="error"),
)

_SIGNATURES = (
    ({"sample_ranking_score"}, "OpenFold3"),
    ({"overall_plddt", "overall_pde"}, "RoseTTAFold3"),
    ({"confidence_score", "complex_plddt"}, "Boltz"),
    ({"aggregate_score"}, "Chai-1"),
    ({"gpde", "ranking_score"}, "Protenix"),
    ({"order", "iptm+ptm", "iptm"}, "AlphaPulldown"),
    ({"order", "plddts", "ptm"}, "AlphaPulldown"),
)
"""Fields that only one program writes into a single summary file."""

_STRUCTURE = re.compile(r"\.(pdb|cif|mmcif|bcif)$", re.IGNORECASE)
_NON_STRUCTURE_FILE = re.compile(
    r"(\.(json|npz|npy|pkl|pickle|pt|csv|tsv|parquet|pqt|md|html|xml|pdf|png|svg|jpe?g|log|ya?ml|bibtex|py|ipynb|pml|pse"
    r"|cxc|sh|done\.txt|a3m|sto|hhr|m8|atab|fasta|fa|ss2|ffdata|ffindex)|_\d+_\d+(_byres)?\.txt|(^|/)log\.txt"
    r"|_local_pairwise_qa\.cif"
    # The reply of the MMseqs2 server to ColabFold and Boltz.
    r"|_(env|all|(env-)?nofilter|pair(greedy|complete)(-env)?)/out\.tar"
    rf")({COMPRESSION_SUFFIX})?$",
    re.IGNORECASE,
)
_WORKING_FILE = re.compile(
    r"(^|/)(msas?|templates?(_\d+|_debug)?|processed|lightning_logs|[^/]*_env|pdb-(3track|msa))/"
    r"|^[^/]*relaxed_[^/]*\.r\d+\.pdb"  # ColabFold's recycles
    r"|^(denoised|noisy)_model_\d+\."  # RoseTTAFold3's trajectories
    r"|^ranked_\d+\.zip$"  # AlphaPulldown's tables for ModelArchive
)
_SCORE_FILE = re.compile(r"\.(json|npz|npy)$|(score|rank|confidence|metric).*\.[ct]sv$", re.IGNORECASE)
_AUXILIARY_FILE = re.compile(
    r"(^|_)(config|timings?|relax_metrics|data|job_request|template_domain_names|predicted_aligned_error_v1|unified_map"
    r"|feature_metadata_.*|af3_batch_\d+|embeddings|distogram|ranking_scores)\.\w+$"
    r"|^(pde[_.]|affinity_|pre_affinity_|embeddings_|ranking(_(plddt|actifptm|all_pdbs))?\.)|_(single|pair)_repr_"
)
"""What the programs write besides a model's confidence."""


@dataclass(frozen=True)
class LayoutMatch:
    """A model's file name, matched to a program's layout."""

    program: Program
    groups: dict[str, str]  # the named groups
    directory: PurePosixPath  # of the file
    job_directory: PurePosixPath  # the same for all models of one run of the program
    stem: str  # the file's name without its suffixes

    @property
    def job(self) -> tuple[str, str, str]:
        return self.program.name, self.job_directory.as_posix(), self.groups.get("job", "")

    @property
    def job_name(self) -> str:
        return self.groups.get("job") or self.job_directory.name or self.program.name

    def expand_paths(self, templates: tuple[str, ...]) -> list[str]:
        """Expand file name templates, which are relative to the model's directory, into paths."""
        names = (template.format_map({"key": "", "stem": self.stem, **self.groups}) for template in templates)
        return [
            (self.directory.parent / name[3:] if template.startswith("../") else self.directory / name).as_posix()
            for template, name in zip(templates, names, strict=True)
        ]


def match_layouts(file_name: str) -> list[LayoutMatch]:
    """Find each layout that names its models like `file_name`, the most likely first."""
    name, directory = get_base_name(file_name), PurePosixPath(file_name).parent
    if not _STRUCTURE.search(name):
        return []
    stem, matches = _STRUCTURE.sub("", name), []
    for program in PROGRAMS:
        name_match = re.fullmatch(program.model_pattern, stem)
        if name_match and (directory_match := re.search(rf"(^|/|$){program.directory_pattern}$", directory.as_posix())):
            groups = name_match.groupdict("") | directory_match.groupdict("")
            job_directory = PurePosixPath(directory.as_posix()[: directory_match.start()])
            matches.append(LayoutMatch(program, groups, directory, job_directory, stem))
    return matches


def identify_program(field_names: Collection[str]) -> str | None:
    """Identify the program that wrote a summary file with these top-level fields. Returns None if several do."""
    return next((name for signature, name in _SIGNATURES if signature.issubset(field_names)), None)


def is_non_structure_file(file_name: str) -> bool:
    """Check, by its name, whether a file holds scores, alignments, a picture or a log."""
    return bool(_NON_STRUCTURE_FILE.search(file_name))


def is_working_file(file_name: str, job_directories: Collection[PurePosixPath]) -> bool:
    """Check whether a file is a template, an intermediate or an alignment of a job in one of `job_directories`."""
    path = PurePosixPath(file_name)
    return any(
        _WORKING_FILE.search(path.relative_to(directory).as_posix())
        for directory in path.parents
        if directory in job_directories
    )


def is_unknown_score_file(file_name: str, programs: Collection[Program]) -> bool:
    """Check whether a file may hold scores, and has no name that one of `programs` gives its files."""
    name = get_base_name(file_name)
    if not _SCORE_FILE.search(name) or _AUXILIARY_FILE.search(name):
        return False
    return not any(_compile_score_file_names(program).fullmatch(name) for program in programs)


@cache
def _compile_score_file_names(program: Program) -> re.Pattern[str]:
    templates = [template for template in (*program.summaries, *program.details) if "/" not in template]
    patterns = (".*".join(map(re.escape, re.split(r"\{\w+\}", template))) for template in templates)
    return re.compile("|".join(patterns))
