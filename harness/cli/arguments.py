"""The commands, their options and their help texts."""

from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from typing import Any, NoReturn

from harness import __version__
from harness.errors import InputError, suggest_choice

PIPELINE_COMMANDS = {
    "run": "every stage that is not cached, from files to leaderboards",
    "ingest": "read a data set into Parquet",
    "label": "compute the true scores",
    "distances": "read or predict distances and reference models",
    "features": "compute pairwise scores and features",
    "train": "fit the methods that learn, and write their weights",
    "predict": "run the methods",
    "evaluate": "write the leaderboards",
    "report": "write the figures and report.html",
}

_OVERVIEW = """\
Score protein structure models, assess them without the native, and rank the methods that do.

examples:
  harness assess models/                                  select a model, with no native
  harness compare native.pdb models/                      GDT_TS, TM-score, lDDT, DockQ and more
  harness run dataset=predictions 'dataset.path=[v1,v2]' dataset.natives=DIR      compare structure predictors
  harness run dataset=casp15_scores dataset.predictions=mine.csv                  rank a QA method
  harness datasets                                        the public benchmarks that dataset=NAME downloads
  harness run                                             a leaderboard of the embedded sample
  harness freeze OUT -o benchmark.zip                     a benchmark that others can enter and verify

`harness COMMAND --help` says more."""

_PIPELINE_HELP = """\
A stage first does those before it, and reuses whatever is cached. Settings are Hydra overrides, KEY=VALUE. A command
that names no data set starts from the settings of the run that is in OUT.

data sets:
  dataset=sample                                the default, which needs no download
  dataset=casp15_scores                         a named benchmark with its published methods; see `harness datasets`
  dataset=benchmark.yaml                        your own manifest of a benchmark
  dataset=psbench dataset.path=DIR              a named benchmark, from a copy on disk
  dataset=folder dataset.path=DIR               DIR/TARGET/{models/, native.pdb, sequence.fasta, distances.npz}
  dataset=predictions 'dataset.path=[V1,V2]' dataset.natives=DIR      structure predictors' own output
  dataset=tables dataset.path=FILE              scores made elsewhere: a wide table, or a directory of tables
  dataset=frozen dataset.path=FILE              a benchmark from `harness freeze`
  dataset=casp13                                casp8 to casp16 from CASP's site, with the groups' QA submissions
  dataset=cameo dataset.period=3-months         with the quality-estimation servers
  dataset=proteinnet dataset.path=FILE dataset.predictions=DIR

common settings:
  out=OUT                                       where leaderboards and the store go (default: out)
  'methods=[qdistance,consensus,confidence]'    which methods to run; also mine.yaml
  'dataset.targets=[T0951,T0967]'               or a file of names
  'metrics=[mine.yaml]'                         your own true scores, besides the built-in ones
  protocol=psbench                              or casp15, qdistance: another benchmark's evaluation rules
  evaluate.truth=lddt                           evaluate against any true score, not GDT_TS
  evaluate.predictor_tables=true                also write the tables of the structure predictors
  match=position identity=0.5                   for designs and homologs, as in `harness compare`
  workers=4                                     cores to use (default: all)

submissions, which `harness validate` checks, and which accumulate in OUT:
  dataset.predictions=mine.csv                  estimates made elsewhere: a table, a CASP QA file or a directory
  dataset.predictions=submissions/              a subdirectory for each method, with its details in submission.yaml
  'dataset.lower_is_better=[mine]'              for a method whose scores are energies

flags:
  --cfg job                                     print every setting, and stop
  -m method.qdistance.top_fraction=0.1,0.2      sweep, ending in one table of the variants"""

_RGN_HELP = """\
Settings are Hydra overrides; `--cfg job` prints them all. Needs the networks extra. Run again to resume.

  harness rgn train=casp7/training_30 validation=casp7/validation 'predict=[casp7/testing]' network=published
  harness rgn -m train=FILE validation=FILE torsion_weight=0,1
  harness run dataset=proteinnet dataset.path=casp7/testing dataset.predictions=out/predictions"""

_PUBLISH_HELP = """\
Each recipe names commands and the tables to keep. DIR gets a subdirectory for each, and a static site that
starts at index.html. The commands run in the working directory."""

_MODELS_HELP = "A MODEL is a PDB, mmCIF, BinaryCIF or CASP TS file, a directory or an archive, or a predictor's output."
_STATUS_HELP = "Exit status: 0 if every model was scored, 1 if some were not, 2 for a usage error."


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`")


def parse_arguments(arguments: Sequence[str]) -> Namespace:
    """Parse a command line. The result's `module` and `function` name the command's handler in `harness.cli`."""
    parser = _Parser(prog="harness", description=_OVERVIEW, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")

    def add_command(name: str, module: str, summary: str, details: str) -> Any:
        description = f"{summary[0].upper()}{summary[1:]}.\n\n{details}"
        subparser = commands.add_parser(
            name, help=summary, description=description, formatter_class=RawDescriptionHelpFormatter
        )
        subparser.set_defaults(module=module, function=f"run_{name}_command")
        return subparser

    for add_commands in (
        _add_compare_command,
        _add_assess_command,
        _add_convert_command,
        _add_datasets_command,
        _add_sql_command,
        _add_validate_command,
        _add_freeze_commands,
    ):
        add_commands(add_command)
    for name, summary in PIPELINE_COMMANDS.items():
        add_command(name, "pipeline", summary, _PIPELINE_HELP).add_argument("settings", nargs="*", metavar="KEY=VALUE")
    add_command("rgn", "rgn", "train a recurrent geometric network, and predict with it", _RGN_HELP)
    _add_fit_command(add_command)
    publish = add_command("publish", "publish", "rebuild a directory of leaderboards from its recipes", _PUBLISH_HELP)
    publish.add_argument("directory", metavar="DIR", help="contains recipes.yaml")
    selection = publish.add_mutually_exclusive_group()
    selection.add_argument("--only", nargs="+", metavar="NAME", help="rebuild just these")
    selection.add_argument("--no-run", action="store_true", help="build the site from the results that DIR has")
    publish.add_argument("--site", metavar="DIR", help="write the site there, with a copy of the results")
    publish.add_argument("--work", default="out/publish", metavar="DIR", help="where the runs and their store go")

    if arguments and arguments[0] in (*PIPELINE_COMMANDS, "rgn") and not {"-h", "--help"} & set(arguments):
        # Hydra parses the remaining arguments.
        module = "rgn" if arguments[0] == "rgn" else "pipeline"
        return Namespace(module=module, function=f"run_{module}_command", command=arguments[0], overrides=arguments[1:])
    if arguments and arguments[0] in commands.choices:
        return commands.choices[arguments[0]].parse_intermixed_args(arguments[1:])
    if arguments and not arguments[0].startswith("-"):
        raise InputError(f"there is no command {arguments[0]}; {suggest_choice(arguments[0], commands.choices)}")
    if parser.parse_args(arguments).version:
        print(__version__)
    else:
        parser.print_help()
    parser.exit()


def _add_output_options(parser: ArgumentParser, *extra_formats: str) -> None:
    formats = ["table", "csv", "json", *extra_formats]
    parser.add_argument("--format", choices=formats, default="table", help="the format of standard output")


def _add_scoring_options(parser: ArgumentParser) -> None:
    parser.add_argument("--sequence", metavar="FASTA", help="the target's chains, to number the residues along")
    rules = ["sequence", "number", "position"]
    parser.add_argument("--match", choices=rules, default="sequence", help="how residues are paired")
    identity_help = "the fraction of the pairs that must be identical (default: 0.9 by sequence, otherwise none)"
    parser.add_argument("--identity", type=float, metavar="SHARE", help=identity_help)
    parser.add_argument("--per-residue", action="store_true", help="a row for each residue")
    parser.add_argument("--workers", type=int, help="cores to use (default: all)")


def _add_compare_command(add_command: Any) -> None:
    compare = add_command(
        "compare",
        "files",
        "score models against a native, or against each other",
        f"""  harness compare NATIVE MODEL...
  harness compare NATIVE MODEL... --partners HL:A --per-interface
  harness compare NATIVE MODEL... --per-ligand
  harness compare --all-pairs MODEL...

{_MODELS_HELP} Residues are
matched by sequence, so numbering and chain names do not matter. A model of one chain is scored against that chain
of the native, and a model of several against the whole assembly; `chains` gives the mapping, native first. Scores are
from 0 to 1, lengths in Å.
{_STATUS_HELP}""",
    )
    compare.add_argument("paths", nargs="+", metavar="PATH", help="the native, then the models")
    metrics_help = (
        "scores to compute, such as lddt,dockq, or a YAML file that names a Metric; "
        "default: all but cad_score, patch_qs, patch_dockq and pb_valid, which need to be named"
    )
    compare.add_argument("--metrics", default="default", metavar="LIST", help=metrics_help)
    compare.add_argument("--all-pairs", action="store_true", help="GDT_TS, TM-score and QS-best of each pair of models")
    compare.add_argument("--per-chain", action="store_true", help="a row for each chain, scored on its own")
    compare.add_argument("--per-interface", action="store_true", help="a row for each interface of the native")
    compare.add_argument("--per-ligand", action="store_true", help="a row for each ligand of the native")
    compare.add_argument("--chains", metavar="A,B", help="score only these chains of the native")
    compare.add_argument("--partners", metavar="HL:A", help="score two groups of the native's chains as one interface")
    compare.add_argument("--assembly", metavar="N", help="score against this biological assembly of the native")
    compare.add_argument("--drmsd-atoms", choices=["ca", "backbone"], default="ca", help="backbone: N, CA and C")
    _add_scoring_options(compare)
    _add_output_options(compare)


def _add_assess_command(add_command: Any) -> None:
    assess = add_command(
        "assess",
        "files",
        "estimate the quality of models, without the native",
        f"""  harness assess fold_job.zip --report job.html
  harness assess models/ --distances trrosetta.npz
  harness assess model.pdb --predict-distances esm --per-residue
  harness assess ranked_*.pdb --method confidence --per-residue
  harness assess antibody/ --partners HL:A
  harness assess screen/ --per-target

{_MODELS_HELP} By default the
score is the estimated GDT_TS; for an assembly, TM-score; for confidence, lDDT. Other methods have their own scale,
where higher is better. An assembly also gets an estimated DockQ with a 95% interval, and p_acceptable, the probability
that DockQ is at least 0.23. A verdict in words follows the table.
{_STATUS_HELP}""",
    )
    assess.add_argument("models", nargs="+", metavar="MODEL")
    assess.add_argument(
        "--method",
        help="qdistance_plus (the default) or qdistance, either with _single; interface_quality, consensus, "
        "confidence, voromqa; prodigy, deeprank_gnn_esm, voroif_gnn, voromqa_dark, proteinmpnn; "
        "plddt, ptm, iptm, ranking_score, ipsae, pdockq, pdockq2, lis; a YAML file",
    )
    assess.add_argument("--distances", metavar="FILE", help="predicted distances: npz, RR or a matrix")
    assess.add_argument("--predict-distances", choices=["esm", "trrosetta"], help="needs the networks extra")
    assess.add_argument("--per-interface", action="store_true", help="a row for each interface of each model")
    assess.add_argument("--per-target", action="store_true", help="a ranked row for each job, with its best model")
    assess.add_argument(
        "--partners", metavar="HL:A", help="assess the interface between two groups of the models' chains"
    )
    assess.add_argument("--msa", metavar="FILE", help="an a3m or aln alignment, for trrosetta")
    assess.add_argument("--references", metavar="DIR", help="models to compare a single one with, such as AlphaFold's")
    profile_help = "predicted secondary structure or burial: .ss2, .ss, .acc, .acc20, .solv or .spd33"
    assess.add_argument("--profile", dest="profiles", action="append", default=[], metavar="FILE", help=profile_help)
    assess.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="such as estimates=lddt, environment=VENV or distances.device=cpu",
    )
    units = ["auto", "plddt", "fraction", "error"]
    assess.add_argument("--bfactor", choices=units, default="auto", help="the B-factors' unit, if it is ambiguous")
    assess.add_argument("--report", metavar="FILE.html", help="also write a page with the verdict and the structures")
    assess.add_argument("--write-structures", metavar="DIR", help="copies with the estimates as B-factors")
    assess.add_argument("--structure-format", choices=["pdb", "cif"], default="pdb", help="of those copies")
    assess.add_argument("--target", default="T0000", help="the TARGET line of --format casp")
    assess.add_argument("--author", metavar="CODE", help="the AUTHOR line of --format casp: your registration code")
    _add_scoring_options(assess)
    _add_output_options(assess, "casp")


def _add_convert_command(add_command: Any) -> None:
    convert = add_command(
        "convert",
        "convert",
        "convert structures and QA submissions",
        """  harness convert model.cif.gz -o model.pdb
  harness convert model.pdb -o torsions.csv           phi, psi and omega in degrees
  harness convert outputs/ -o pdbs/ --to pdb --sequence casp7/testing        RGN's .tertiary files
  harness convert casp7/testing -o natives/ --to cif                         ProteinNet records
  harness convert benchmark.zip -o targets/ --to pdb                         a frozen benchmark's models
  harness convert T0951QA014_2 -o scores.csv          a CASP QA file as a table
  harness convert scores.csv -o mine.qa               and back""",
    )
    convert.add_argument("input", metavar="IN")
    convert.add_argument("-o", "--output", required=True, metavar="OUT", help="ends in .pdb, .cif, .csv or .qa")
    convert.add_argument("--to", choices=["pdb", "cif", "csv"], help="OUT is a directory, with one file per structure")
    convert.add_argument("--sequence", metavar="FILE", help="FASTA or ProteinNet: the sequences, by name if many")
    convert.add_argument("--author", metavar="CODE", help="the AUTHOR line of a .qa file: your registration code")


def _add_datasets_command(add_command: Any) -> None:
    datasets = add_command(
        "datasets",
        "datasets",
        "list the benchmarks that dataset=NAME downloads",
        """  harness run dataset=casp15_scores dataset.predictions=mine.csv      rank yourself among CASP15's groups

`size` is that of the files of all targets, in MB. A benchmark without coordinates takes a table of estimates;
one with coordinates can also run methods.""",
    )
    _add_output_options(datasets)


def _add_sql_command(add_command: Any) -> None:
    sql = add_command(
        "sql",
        "files",
        "query a run's tables with DuckDB",
        """  harness sql OUT "show tables"
  harness sql OUT "from problems"
  harness sql OUT "select target, max(gdt_ts) from labels group by target" --format csv""",
    )
    sql.add_argument("out", metavar="OUT", help="the output directory of a run")
    sql.add_argument("query", metavar="QUERY")
    _add_output_options(sql)


def _add_validate_command(add_command: Any) -> None:
    validate = add_command(
        "validate",
        "validation",
        "say what is wrong or missing in a submission, before it is entered",
        """  harness validate casp15_scores mine.csv
  harness validate questions.zip mine/
  harness validate benchmark.yaml submissions/ --strict

It reads the submission as a run would, and prints no measure of its accuracy. An error is a file that a run would
reject, or a method that it would not rank. A warning is something missing, left out or rescaled.
Exit status: 0 if there is no error, 1 if there is, 2 for a usage error or a benchmark that cannot be read.""",
    )
    benchmark_help = "a name from `harness datasets`, a manifest, a frozen file or the output directory of a run"
    validate.add_argument("benchmark", metavar="BENCHMARK", help=benchmark_help)
    submission_help = "a table, a CASP QA file or a directory, as for dataset.predictions"
    validate.add_argument("submission", metavar="SUBMISSION", help=submission_help)
    validate.add_argument(
        "settings", nargs="*", metavar="KEY=VALUE", help="settings of the run, such as protocol=psbench"
    )
    validate.add_argument("--strict", action="store_true", help="exit with 1 for a warning too")
    _add_output_options(validate)


def _add_freeze_commands(add_command: Any) -> None:
    freeze = add_command(
        "freeze",
        "freezing",
        "pack a run into one file that others can add methods to",
        """  harness freeze out -o benchmark.zip
  harness run dataset=frozen dataset.path=benchmark.zip dataset.predictions=mine.csv      add a method
  harness freeze out -o questions.zip --blind                                             for a blind test""",
    )
    freeze.add_argument("out", metavar="OUT", help="the output directory of a run")
    freeze.add_argument("-o", "--output", required=True, metavar="FILE")
    freeze.add_argument("--blind", action="store_true", help="without natives, labels and estimates")
    summary = "recompute a frozen benchmark's tables, and say whether they match"
    add_command("verify", "freezing", summary, "Exit status: 0 if they match, 1 if not.").add_argument(
        "file", metavar="FILE"
    )


def _add_fit_command(add_command: Any) -> None:
    fit = add_command(
        "fit",
        "fit",
        "fit a shipped table or network on experimental chains",
        "A PATH is a ProteinNet file, a structure, an archive of structures or a `dataset=folder` directory.",
    )
    fit.add_argument("component", choices=["potentials", "profile", "ramachandran", "sequence-fit", "esm-head"])
    fit.add_argument("--chains", nargs="+", required=True, metavar="PATH", help="the chains to fit on")
    fit.add_argument(
        "--exclude", nargs="+", default=[], metavar="PATH", help="omit homologs of these, or of benchmarks"
    )
    fit.add_argument("-o", "--output", required=True, metavar="NPZ")
    fit.add_argument("--model", default="facebook/esm2_t33_650M_UR50D", help="esm-head: the ESM-2 model")
    fit.add_argument("--steps", type=int, default=8000, help="esm-head: training steps")
    fit.add_argument("--bfloat16", action="store_true", help="esm-head: faster on processors that have it")
