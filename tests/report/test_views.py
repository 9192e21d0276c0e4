"""The report's views of structures, compared with the store and the input files."""

import json
import re
import shutil
import string
import subprocess
from itertools import pairwise
from urllib.parse import quote

import gemmi
import numpy as np
import pandas as pd
import pytest

import harness
from harness.io.files import DiskFile
from harness.io.structures import read_chains
from harness.report import model_selection
from harness.report import page as report_page
from tests.support.assemblies import (
    build_atom_lines,
    build_ring,
    perturb_chains,
    read_protease_dimer,
    write_chains,
    write_lines,
)
from tests.support.browser import MARKUP_NAME, VIEWPORT
from tests.support.data import read_archive, read_sample_native, require_program, unpack_sample
from tests.support.firefox import launch_firefox
from tests.support.outputs import write_colabfold_job

MONOMER = "target=1HPV&model=esm8M_1"
SWAPPED = "target=dimer&model=esm8M_1"
MARK, MARK_IN_NATIVE = "#c915d6", "#6b1672"
# Residues 50 to 52 of the swapped dimer's chain X are 60, 60C and 60F; the codes are not consecutive on purpose.
X_NUMBERS = [*map(str, range(11, 61)), "60C", "60F", *map(str, range(61, 108))]
TICK_LABELS_SCRIPT = """[...document.querySelectorAll(".xy > .xaxislayer-above")].map(axis =>
    [...axis.querySelectorAll("text")].map(label => label.getBoundingClientRect().toJSON()))"""


def build_swapped_dimer_lines(chains):
    """Build the chains X and Y, with pLDDTs that fall from 99 along each, and a ligand and an ion beside Y."""
    bfactors, lines = np.linspace(99, 30, 99), []
    for line in build_atom_lines(*chains[1], "X", bfactors=bfactors):
        digits, code = re.fullmatch(r"(\d+)(\D?)", X_NUMBERS[int(line[22:26]) - 1]).groups()
        lines.append(f"{line[:22]}{digits:>4}{code:1}{line[27:]}")
    lines += ["TER", *build_atom_lines(*chains[0], "Y", bfactors=bfactors), "TER"]
    for index, name in enumerate(["C1", "C2", "O1"]):
        x, y, z = chains[0][1][24, 1] + [3 + 1.4 * index, 0, 0]
        lines.append(f"HETATM 900{index}  {name:3} LIG Y 200    {x:8.3f}{y:8.3f}{z:8.3f}  1.00 50.00{name[0]:>12}")
    lines.append(f"HETATM 9003 ZN    ZN Y 201    {x:8.3f}{y + 4:8.3f}{z:8.3f}  1.00 50.00{'ZN':>12}")
    return lines


@pytest.fixture(scope="module")
def out(tmp_path_factory, native):
    """A run whose details are in files beside the page.

    1HPV's native is the chain N, with only the residues 41 to 99, as 141 to 199. Half of the ring is mirrored.
    The native of 1ADZ is the chain N, numbered from 501, and its domain is the positions 11 to 60.
    """
    root = tmp_path_factory.mktemp("views")
    data, (sequence, first, second) = unpack_sample(root / "data", ["1ADZ", "1HPV"]), read_protease_dimer()
    cropped = read_sample_native("1ADZ")
    numbers = 501 + np.arange(len(cropped.sequence))
    write_lines(data / "1ADZ/native.pdb", build_atom_lines(cropped.sequence, cropped.coordinates, "N", numbers=numbers))
    write_lines(data / "1ADZ/domain.txt", ["11-60"])
    (data / "1ADZ").rename(data / MARKUP_NAME)
    (data / "1HPV/models/esm650M_4.pdb").rename(data / f"1HPV/models/{MARKUP_NAME}.pdb")
    native_lines = build_atom_lines(native.sequence[40:], native.coordinates[40:], "N", numbers=np.arange(141, 200))
    write_lines(data / "1HPV/native.pdb", native_lines)
    write_lines(data / "1HPV/models/trace.pdb", [line for line in build_atom_lines(sequence, first) if " CA " in line])
    chains = perturb_chains([(sequence, first), (sequence, second)], 1, 0)
    write_chains(data / "dimer/native.pdb", dict(zip("AB", chains, strict=True)))
    write_lines(data / "dimer/models/esm8M_1.pdb", build_swapped_dimer_lines(chains))
    write_chains(data / "dimer/models/esm650M_1.pdb", dict(zip("AB", perturb_chains(chains, 3, 1), strict=True)))
    ring = build_ring(sequence, first, 16)
    mirrored = [(sequence, atoms * [1, 1, -1 if index < 8 else 1]) for index, (_, atoms) in enumerate(ring)]
    write_chains(data / "ring/native.pdb", dict(zip(string.ascii_uppercase, ring, strict=False)))
    write_chains(data / "ring/models/bent.pdb", dict(zip(string.ascii_uppercase, mirrored, strict=False)))
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(report_page, "_MAX_INLINE_BYTES", 0)
        settings = ["evaluate.resamples=20", "dataset.note='</script><i>x'", "workers=1"]
        return harness.run(*settings, dataset="folder", path=data, methods=["consensus"], out=root / "out").out


@pytest.fixture
def open_view(report, out):
    return lambda fragment: report.open(out / "report.html", fragment)


def query_residues(out, table, target, model):
    return harness.sql(out, f"from {table} where target = '{target}' and model = '{model}' order by residue")


def read_trace_atoms(report, is_native=False):
    atoms = report.read_atoms()
    return atoms[(atoms["name"] == "CA") & (atoms["is_native"] == is_native)].set_index("index").sort_index()


def test_navigation_from_a_leaderboard_to_a_residue(report, open_view, out):
    open_view("")
    assert (report.read_text("h1"), report.page.title()) == ("data", "data · protein-qa-harness")
    report.click("#global a:text-is('consensus')")
    assert report.page.locator("#roc .scatterlayer .trace").count() == 1
    report.click("#targets a:text-is('1HPV')")
    report.click_point("scores", 0, 0)
    model = report.get_selection()["model"]
    assert model == MARKUP_NAME
    expected = query_residues(out, "residue_labels", "1HPV", model)["distance"]
    np.testing.assert_allclose(report.read_traces("errors", "y")[0][0], expected, atol=0.01)
    report.mark_by_dragging("errors", (50, 0.1), (60, 0.1))
    assert report.get_selection()["residues"] == "50-60"
    assert read_trace_atoms(report).query("colour == @MARK").index.tolist() == list(range(49, 60))


def test_unscored_residues_are_faded_and_the_domain_fills_the_view_and_the_charts(report, open_view):
    open_view(f"view=difference&{MONOMER}")
    atoms, box = read_trace_atoms(report), report.page.locator("#viewer").bounding_box()
    assert atoms.query("opacity < 1").index.tolist() == list(range(40))
    assert "faded: not scored" in report.read_text(".viewer-legend")
    assert box["width"] > 0.5 * VIEWPORT["width"]
    points = report.project_trace()
    x, y = (points["x"] - box["x"]) / box["width"], (points["y"] - box["y"]) / box["height"]
    assert min(x.min(), y.min()) > 0 and max(x.max(), y.max()) < 1
    assert max(np.ptp(x), np.ptp(y)) > 0.7

    assert report.read_axis("tracks")["range"] == [40.5, 99.5]
    report.mark_by_dragging("map-true", (50, 70), (55, 80))
    assert report.get_selection()["residues"] == "50-55,70-80"
    report.click("#zoom-in")
    assert [report.read_axis(chart)["range"] for chart in ("tracks", "map-true", "secondary")] == [[49.5, 80.5]] * 3
    report.click("#zoom-out")
    difference = np.array(report.read_traces("map-difference", "z")[0][0], float)
    assert (np.isnan(difference) == (np.minimum.outer(range(99), range(99)) < 40)).all()


def test_marking_keeps_the_camera_and_rotating_marks_nothing(report, open_view):
    open_view("view=models&target=dimer&model=esm650M_1")
    initial_camera, points = report.read_camera(), report.project_trace()
    report.drag_mouse(points.iloc[0][["x", "y"]], points.iloc[0][["x", "y"]] + 40)
    camera = report.read_camera()
    assert camera != initial_camera
    assert "residues" not in report.get_selection()
    # The rightmost residue is hidden by no other.
    index, x, y = report.project_trace().sort_values("x").iloc[-1]
    with report.expect_navigation() as page:
        page.mouse.click(x, y)
    number = int(index) + 1
    assert report.get_selection()["residues"] == f"{number}-{number}"
    label = rf"{'AB'[int(index) // 99]} {int(index) % 99 + 1} [A-Z]{{3}}.*: True error \d+\.\d\d Å"
    assert re.fullmatch(label, report.read_text(".viewer-label"))
    assert report.read_atoms().query("has_stick")["index"].unique().tolist() == [index]
    assert report.read_camera() == camera
    page.click("#reset-viewer")
    assert report.read_camera() == pytest.approx(initial_camera)


def test_colour_schemes_side_chains_and_ligands(report, open_view):
    open_view(f"view=models&{SWAPPED}&colour=plddt")
    bands = np.digitize(np.linspace(99, 30, 99), [50, 70, 90])
    expected = np.take(["#ff7d45", "#ffdb13", "#65cbf3", "#0053d6"], bands).tolist()
    assert read_trace_atoms(report)["colour"].tolist() == expected * 2
    assert report.read_text(".viewer-legend").split("\n") == [
        "pLDDT",
        "≥ 90",
        "70–90",
        "50–70",
        "< 50",
        "ligand",
        "ion",
    ]
    atoms = report.read_atoms()
    assert atoms.query("is_ligand")["name"].tolist() == ["C1", "C2", "O1", "ZN"]
    assert 99 + 24 in set(atoms.query("has_stick")["index"])
    report.select_option("colour", "chain")
    colours = read_trace_atoms(report)["colour"]
    assert (colours[:99].nunique(), colours[99:].nunique(), colours.nunique()) == (1, 1, 2)
    report.click("input[name=side-chains]")
    assert len(report.read_atoms().query("not is_ligand")) == 2 * np.isfinite(read_protease_dimer()[1][..., 0]).sum()


def test_residues_have_the_chain_and_number_of_their_file(report, open_view, out, tmp_path):
    open_view(f"view=difference&{SWAPPED}&residues=50-52")
    assert report.read_traces("tracks", "text")[0][0][50] == "X 60C GLY (native B 51)"
    assert report.read_text("#clear-marks") == "Marked: X 60–60F ✕"
    axis = report.read_axis("tracks")
    assert dict(zip(axis["ticktext"], axis["tickvals"], strict=True)) == {"X 50": 40, "X 100": 92, "Y 50": 149}
    model_file, native_file = (report.download_file(f"#save-{name}", tmp_path) for name in ("model", "native"))
    actual, expected = (
        gemmi.read_structure(str(path)) for path in (model_file, out.parent / "data/dimer/models/esm8M_1.pdb")
    )
    addresses = [[str(atom) for atom in structure[0].all()] for structure in (actual, expected)]
    assert addresses[0] == addresses[1]
    scores = harness.compare(native_file, model_file).iloc[0]
    assert (scores["chains"], scores["lddt"]) == ("A:Y B:X", pytest.approx(1))

    sequence_file = write_lines(tmp_path / "sequence.fasta", [">A", read_protease_dimer()[0]] * 2)
    comparisons = [
        harness.compare(native_file, model_file, per_residue=True, sequence=sequence).query("native_chain == 'B'")
        for sequence in (None, sequence_file)
    ]
    assessed = harness.assess(model_file, method="confidence", per_residue=True, bfactor="none")
    for table in (*comparisons, assessed.query("model_chain == 'X'")):
        assert (table["model_residue"].astype(str) + table["model_insertion_code"]).tolist() == X_NUMBERS
        assert (set(table["model_chain"]), table["residue"].tolist()) == ({"X"}, list(range(1, 100)))


def test_a_native_that_is_cropped_to_a_domain_keeps_its_numbers(report, open_view, tmp_path):
    open_view(f"view=difference&target={quote(MARKUP_NAME)}&model=esm8M_1")
    labels = report.read_traces("tracks", "text")[0][0]
    assert [re.sub(" [A-Z]{3}", "", label) for label in labels] == [
        f"A {n} (native N {500 + n})" for n in range(11, 61)
    ]
    [native] = read_chains(DiskFile(report.download_file("#save-native", tmp_path)))
    assert (native.name, native.numbers.tolist()) == ("N", list(range(511, 561)))


def test_the_pymol_script_opens_the_superposed_files_and_colours_them(report, open_view, out, tmp_path):
    open_view(f"view=difference&{MONOMER}")
    names = ("model", "native", "pymol", "chimerax")
    model_file, native_file, script, chimerax_script = (report.download_file(f"#save-{n}", tmp_path) for n in names)
    assert set(re.findall(r"\S+\.pdb", chimerax_script.read_text())) == {model_file.name, native_file.name}
    [model], [native] = read_chains(DiskFile(model_file)), read_chains(DiskFile(native_file))
    distances = query_residues(out, "residue_labels", "1HPV", "esm8M_1")["distance"].tolist()
    assert (native.name, native.numbers.tolist()) == ("N", list(range(141, 200)))
    assert model.bfactors.tolist() == pytest.approx([-1] * 40 + distances, abs=0.01)
    actual = np.linalg.norm(model.coordinates[40:, 1] - native.coordinates[:, 1], axis=1)
    np.testing.assert_allclose(actual, distances, atol=0.01)

    inspection = "import json\nfrom pymol import cmd\n" + (
        "colours = []\ncmd.iterate('predicted and name CA', 'colours.append(color)', space={'colours': colours})\n"
        "json.dump([cmd.get_names(), [cmd.get_color_tuple(colour) for colour in colours]], open('state.json', 'w'))"
    )
    (tmp_path / "inspect_state.py").write_text(inspection)
    # Debian's launcher runs the first python3 on PATH.
    command, environment = (
        [require_program("pymol"), "-cqk", script.name, "inspect_state.py"],
        {"PATH": "/usr/bin:/bin"},
    )
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert "error" not in (result.stdout + result.stderr).lower()
    objects, colours = json.loads((tmp_path / "state.json").read_text())
    expected = [list(bytes.fromhex(colour[1:])) for colour in read_trace_atoms(report)["colour"]]
    assert objects == ["predicted", "native"]
    np.testing.assert_allclose(np.array(colours) * 255, expected, atol=8)


def test_outliers_match_the_store_and_marked_residues_look_different(report, open_view, out):
    open_view("view=stability&target=ring&model=bent")
    regions = query_residues(out, "differences", "ring", "bent").dropna(subset="region")
    outliers = (regions.query("region == 'outlier'")["residue"] - 1).tolist()
    labels = report.page.locator("#outliers-model button").all_text_contents()
    assert len(outliers) > 150
    assert [label[:-4] for label in labels] == [f"{chr(65 + index // 99)} {index % 99 + 1}" for index in outliers]
    report.click("#outliers-model button")
    assert report.get_selection()["residues"] == f"{outliers[0] + 1}-{outliers[0] + 1}"
    traces = pd.DataFrame(
        report.read_traces("ramachandran", "name", "customdata", "marker", "xaxis", "text"),
        columns=["name", "indices", "marker", "axis", "labels"],
    ).set_index("name")
    assert sorted(traces.loc[["outlier of the model"], "indices"].sum()) == outliers
    assert 0 < len(traces.loc["model", "indices"].sum()) < len(regions) / 3
    assert "One point is drawn for each square of 5°" in report.read_text()
    assert set(traces["axis"][["GLY" in "".join(labels) for labels in traces["labels"]]]) == {"x2"}
    markers = traces["marker"].to_dict()
    for name in ("color", "symbol"):
        assert [key for key, marker in markers.items() if marker[name] == markers["marked"][name]] == ["marked"]


def test_a_model_without_torsions_is_not_rated(report, open_view):
    open_view("view=stability&target=1HPV&model=trace")
    assert report.read_text("#outliers-model").startswith("The model is not rated")
    assert report.read_table("checks").set_index("Check")["Model"]["Outliers"] == "not rated"
    assert re.match(r"The native has \d+ outlier", report.read_text("#outliers-native"))


def test_sorting_and_marking_keep_the_scroll_position(report, open_view, out, tmp_path):
    open_view(f"view=models&{MONOMER}")
    report.page.locator("#pool").scroll_into_view_if_needed()
    position = report.page.evaluate("scrollY")
    for _ in range(2):
        report.click("#pool th:has-text('Absolute error') button")
    report.mark_by_dragging("errors", (50, 0.1), (60, 0.1))
    report.click("#pool a:text-is('esm8M_2')")
    assert report.page.evaluate("scrollY") == position > 300
    query = "select model from labels join predictions using (target, model) where target = '1HPV'"
    expected = harness.sql(out, f"{query} order by abs(score - gdt_ts) desc")["model"].tolist()
    assert report.read_table("pool")["Model"].tolist() == expected
    assert pd.read_csv(report.download_file("#save-pool-csv", tmp_path))["Model"].tolist() == expected
    figure = report.download_file("#save-scores", tmp_path)
    assert (figure.name, figure.read_text()[:4]) == ("1HPV_consensus_estimates.svg", "<svg")


def test_navigation_from_accuracy_to_a_structure(report, open_view, out):
    open_view("view=accuracy&predictor=esm8M&sort-chains=Target|descending")
    table = report.read_table("chains")
    assert table["Model"].tolist() == ["esm8M_1", *["mean of 4 tied models"] * 2]
    row = harness.evaluate(out, "accuracy").query("predictor == 'esm8M'").iloc[0]
    assert (len(table), table["GDT_TS"].astype(float).mean()) == pytest.approx(
        (row["chains"], row["gdt_mean"]), abs=1e-3
    )
    with report.expect_navigation() as page:
        box = page.locator("#bands .slicetext").last.bounding_box()
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    counts = dict(zip(*report.read_traces("bands", "labels", "values")[0], strict=True))
    assert len(report.read_table("chains")) == counts[report.get_selection()["band"]]
    report.click_point("ranking", 1, 0)
    assert report.get_selection()["view"] == "difference"
    report.click("nav a:text-is('Accuracy')")
    assert report.page.input_value("select[name=predictor]") == "esm8M"


def test_a_predictors_missing_targets_are_marked_as_imputed(report, open_view, out):
    open_view("view=predictors&predictor=esm8M&rival=esm650M")
    expected = harness.evaluate(out, "predictors_by_target").query("predictor == 'esm8M' and models > 0")
    traces = {name: rest for name, *rest in report.read_traces("comparison", "name", "customdata", "x")}
    assert traces["predicted by both"][1] == pytest.approx(expected["lddt_top"].tolist())
    assert traces["imputed: no prediction"] == [["ring"], [0]]
    remarks = report.read_table("targets").set_index("Target")["Imputed"]
    assert remarks[remarks != ""].to_dict() == {"ring": "esm8M: no prediction; esm650M: no prediction"}
    open_view("table=predictors_by_target&search-predictors_by_target=esm8M")
    assert report.read_table("predictors_by_target").query("Imputed == 'all'")["Target"].tolist() == ["ring"]


def test_an_unknown_selection_gets_a_notice(report, open_view):
    open_view("view=stability&target=T9999&residues=0-5000")
    assert "There is no target “T9999”" in report.read_text()
    assert "no residues “0-5000”" in report.read_text()


def test_the_layout_fits_a_phone(report, open_view):
    report.page.set_viewport_size({"width": 380, "height": 800})
    for view in ("leaderboards", "predictors", "stability", "interfaces"):
        open_view(f"view={view}&{SWAPPED}")
        assert report.page.evaluate("document.documentElement.scrollWidth") <= 380
        for labels in report.page.evaluate(TICK_LABELS_SCRIPT):
            assert all(first["right"] <= second["left"] for first, second in pairwise(labels))
    assert report.page.locator("#contacts").bounding_box()["width"] > 300
    report.page.set_viewport_size(VIEWPORT)


def test_the_report_opens_in_firefox(out, tmp_path):
    with launch_firefox(tmp_path / "profile") as firefox:
        firefox.open(out / "report.html")
        assert firefox.evaluate("document.querySelector('#global a').textContent") == "consensus"
        firefox.open(out / "report.html", f"view=interfaces&{SWAPPED}")
        assert re.match(r"in both \([1-9]\d+\)", firefox.evaluate("document.querySelector('.legendtext').textContent"))
        # Headless Firefox has WebGL only where the machine has a driver for it.
        assert firefox.evaluate("document.querySelector('#viewer > canvas, #viewer > .empty') !== null")


def test_real_assemblies_with_two_chain_mappings_and_with_dna(report, shared, tmp_path):
    shutil.copytree(shared / "assembly-cases/ost_3l1p", tmp_path / "data/ost_3l1p", copy_function=shutil.copyfile)
    source, directory = shared / "casp15-assemblies/H1171", tmp_path / "data/H1171"
    [text] = (text for name, text in read_archive(source / "models.tar.xz").items() if "TS367_5" in name)
    write_lines(directory / "models/H1171TS367_5.pdb", [text.decode()])
    for name in ("native.pdb.gz", "sequence.fasta"):
        shutil.copyfile(source / name, directory / name)
    out = harness.run("workers=1", dataset="folder", path=tmp_path / "data", methods=[], out=tmp_path / "out").out

    report.open(out / "report.html", "view=stability&target=ost_3l1p")
    assert "X 44 VAL" in report.page.locator("#outliers-model button").all_text_contents()
    report.click("nav a:text-is('Difference')")
    assert {"DA", "DC", "DG", "DT"} <= set(report.read_atoms()["residue"])
    assert re.search(r"Subsampled: 1 residue in \d is drawn", report.read_text())

    interfaces = harness.sql(out, "from interface_labels where target = 'ost_3l1p'").set_index("interface")
    assert "protein_dna" in set(interfaces["interface_type"])
    for name, row in interfaces.iterrows():
        report.open(out / "report.html", f"view=interfaces&target=ost_3l1p&interface={name}")
        if "-" in row["model_chains"]:
            assert "The model has no chain for the native's" in report.read_text("main .empty")
            continue
        shared_count, missed_count = (len(x) for [x] in report.read_traces("contacts", "x")[:2])
        assert (shared_count + missed_count, shared_count) == (row["contacts"], round(row["fnat"] * row["contacts"]))

    report.open(out / "report.html", "view=interfaces&target=H1171&interface=D:G&isolate=1")
    chains = harness.sql(out, "from chain_labels where target = 'H1171'").set_index("chain")
    assert chains["model_chain"]["D"] != chains["superposed_chain"]["D"]
    assert report.read_text(".viewer-legend").split("\n")[1:3] == chains["model_chain"][["D", "G"]].tolist()
    labels = report.read_traces("contacts", "text")[1][0]
    report.click_point("contacts", 1, next(index for index, label in enumerate(labels) if "native D 76" in label))
    native = harness.sql(out, "select chain from natives where target = 'H1171'")["chain"][0].split()
    starts = harness.sql(out, "select first_residue - 1 as start from chains where target = 'H1171'")["start"]
    atoms = read_trace_atoms(report, is_native=True)
    assert {native[index] for index in starts.searchsorted(atoms.index, "right") - 1} == {"D", "G"}
    # Neighbouring contacts are a pixel apart, so the page is asked which one was clicked.
    [label] = report.read_traces("contacts", "text")[-1][0]
    expected = starts[native.index("D")] + int(re.search(r"native D (7\d)", label)[1]) - 1
    assert atoms.query("colour == @MARK_IN_NATIVE").index[0] == expected


def test_selecting_an_interface_shows_its_chains(report, open_view):
    open_view("view=interfaces&target=ring&native=0&isolate=1")
    report.click("#interface-scores a:text-is('D:E')")
    partners = report.read_table("interface-scores").set_index("Native")["Model"]["D:E"].split(":")
    assert set(read_trace_atoms(report).index // 99) == set(map(string.ascii_uppercase.index, partners))
    report.click("#show-all-chains")
    assert len(read_trace_atoms(report)) == 16 * 99


def test_the_report_of_assess(report, cli, tmp_path):
    sequence, *atoms = read_protease_dimer()
    chains = [(sequence, coordinates) for coordinates in atoms]
    name = "a_job_whose_name_is_so_long_that_it_has_to_wrap_in_the_table"
    write_colabfold_job(tmp_path / "job", name, [perturb_chains(chains, size, 0) for size in (3, 0, 0.3)], pae=4.0)
    assessment = harness.assess("job", per_residue=True, report="job.html")
    report.open("job.html")
    best = report.read_table("estimates")["Model"][0]
    assert report.page.locator("#scroll-estimates").evaluate("box => box.scrollWidth <= box.clientWidth")
    assert f"Take {best}." in assessment.attrs["verdict"]
    assert report.read_text(".verdict.reliable .headline").startswith(f"Take {best}.")
    assert np.array(report.read_traces("pae", "z")[0][0]) == pytest.approx(4, abs=0.01)
    assert np.shape(report.read_traces("similarity", "z")[0][0]) == (3, 3)
    errors = assessment.query("model == @best")["distance"].tolist()
    assert dict(report.read_traces("confidence", "name", "y"))["estimated error"] == pytest.approx(errors, abs=0.01)
    report.mark_by_dragging("pae", (110, 150), (120, 160))
    trace = read_trace_atoms(report)
    assert trace.index.tolist() == list(range(99, 198))
    assert trace.query("colour == @MARK").index.tolist() == [*range(109, 120), *range(149, 160)]


def test_a_wrong_fold_has_a_red_verdict_and_a_large_pool_is_limited(report, cli, monkeypatch):
    """The models are unrelated random walks, in a run that has no native."""
    sequence, atoms, _ = read_protease_dimer()
    for seed in range(4):
        steps = np.random.default_rng(seed).normal(size=(99, 1, 3))
        walk = (3.8 * steps / np.linalg.norm(steps, axis=2, keepdims=True)).cumsum(axis=0)
        write_chains(f"data/walk/models/m{seed}.pdb", {"A": (sequence, atoms - atoms[:, 1:2] + walk)})
    monkeypatch.setattr(model_selection, "_MAX_MODEL_COUNT", 3)
    result = cli("run", "dataset=folder", "dataset.path=data", "methods=[consensus]", "workers=1")
    assert "report.html says which models to take" in result.err
    report.open("out/report.html")
    assert "probably wrong as a whole" in report.read_text(".verdict.wrong")
    expected = harness.sql("out", "select model from predictions order by score desc limit 3")["model"]
    assert report.read_table("estimates")["Model"].tolist() == expected.tolist()
    assert "the best 3 of 4 models" in report.read_text()
