"""A published site and the report of its run, in a browser: tables, comparisons and downloads."""

import json
import re
import shutil
import subprocess
from datetime import date
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import yaml

import harness
from harness.cli.main import run_command_line
from harness.io.files import write_file
from harness.report import summary as report_summary
from harness.report.layout import format_leaderboard
from harness.report.recipes import read_recipes, read_site
from tests.support.browser import MARKUP_NAME, read_summary
from tests.support.data import ROOT, require_program

NOISE_BY_METHOD = {"120": 0.02, "044": 0.3, "9": 0.1, "=alpha": 0.2, MARKUP_NAME: 0.15, "skipper": 0.05}
TARGET_COUNT = 170
SITE = {
    "title": "Our <b>lab</b>",
    "authors": ["A. Author", "B. Author"],
    "url": "https://example.org/qa",
    "links": {"Home": "https://example.org"},
    "tasks": {"Scoring": "Who scores best."},
    "entrants": {"120": {"description": "The sharp one.", "date": "2026-03-01", "link": "https://example.org/120"}},
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Simulated scores of four models per target. `skipper` has none for t7."""
    root, random = tmp_path_factory.mktemp("site"), np.random.default_rng(0)
    table = pd.DataFrame(
        {"target": np.repeat([f"t{n}" for n in range(TARGET_COUNT)], 4), "model": [*"abcd"] * TARGET_COUNT}
    )
    table["gdt_ts"] = random.uniform(0.3, 0.7, len(table))
    table["length"] = np.resize(np.repeat([300, 100, 200], 4), len(table))
    for name, noise in NOISE_BY_METHOD.items():
        table[name] = table["gdt_ts"] + random.uniform(-noise, noise, len(table))
    table.loc[table["target"] == "t7", "skipper"] = np.nan
    table.to_csv(root / "wide.csv", index=False)
    command = f"run dataset=tables dataset.path={root / 'wide.csv'} evaluate.resamples=50 workers=1"
    recipe = {"title": "100% & more", "about": "A test.", "task": "Scoring", "citation": "Simulated, 2026."}
    recipe |= {"commands": [command], "keep": ["global", "global_breakdown"], "per_target": True}
    write_file(root / "site/recipes.yaml", json.dumps({"mine": recipe}))
    write_file(root / "site/site.yaml", yaml.safe_dump(SITE))
    assert run_command_line(["publish", str(root / "site"), "--work", str(root / "work")]) == 0
    return root


def compile_latex(paths, directory):
    """Compile `paths` in the class `article`, and return the sizes in points of its text fonts."""
    body = "\\clearpage\n".join(path.read_text() for path in paths)
    (directory / "a.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}{body}\end{{document}}"
    )
    options = {"cwd": directory, "capture_output": True, "text": True, "stdin": subprocess.DEVNULL, "errors": "replace"}
    result = subprocess.run([require_program("pdflatex"), "-halt-on-error", "a.tex"], **options)
    assert (result.returncode, re.findall("Overfull|too large", result.stdout)) == (0, [])
    xml = subprocess.run([require_program("pdftohtml"), "-xml", "-stdout", "-zoom", "3", "a.pdf"], **options).stdout
    assert "(U+" not in xml
    return [int(size) / 3 for size in re.findall(r'<fontspec id="\d+" size="(\d+)" family="[^"]*CM(?:R[78]|BX)', xml)]


def test_the_index_leads_to_a_benchmark_with_its_credits(report, root):
    report.page.goto((root / "site/index.html").as_uri())
    assert (report.read_text("h1"), report.read_text(".task h2")) == (SITE["title"], "Scoring")
    assert report.page.get_attribute("header a:text-is('Home')", "href") == "https://example.org"
    expected = pd.read_csv(root / "site/mine/global.csv", dtype={"method": str})
    assert report.page.locator(".card td:nth-child(2)").all_inner_texts() == expected["method"][:3].tolist()
    report.page.click(".card")
    report.wait_until_rendered()
    today = date.fromtimestamp((root / "site/mine/published.json").stat().st_mtime)
    assert report.read_text("time") == today.isoformat()
    assert report.read_text("#commands").startswith("harness run dataset=tables")
    for text in (r"{{100\% \& more}}", "{A. Author and B. Author}", f"{{{today.year}}}", "example.org/qa/mine/"):
        assert text in report.read_text("#bibtex")
    assert "Simulated, 2026." in report.read_text("#cite")
    links = report.page.locator("#rebuild a").evaluate_all("links => links.map(link => link.getAttribute('href'))")
    assert "global.tex" in links and all((root / "site/mine" / link).is_file() for link in links)
    assert report.page.locator("#global tbody tr:first-child td.best").first.inner_text().split("\n")[0] == (
        f"{expected['diff'][0]:.2f}"
    )
    report.page.hover("#global th:has-text('Loss (MAE)') button")
    assert report.read_text("#tooltip") == "100 × mean absolute error. Lower is better."
    assert MARKUP_NAME[:25] in "".join(ElementTree.parse(root / "site/mine/global.svg").getroot().itertext())


def test_an_entrant_has_its_details_and_its_targets(report, root):
    report.open(root / "site/mine/index.html")
    report.click("#global a:text-is('120')")
    assert "The sharp one." in report.read_text()
    assert report.page.get_attribute("#entrant-link", "href") == "https://example.org/120"
    assert f"of {TARGET_COUNT} rows" in report.read_text(".pager")
    report.select_option("entrant", "=alpha")
    report.click("a:has-text('Compare with another')")
    expected = harness.evaluate(root / "work/mine", "global_by_target").query("method == '=alpha'")["diff"]
    assert report.read_traces("comparison", "x")[0][0] == pytest.approx(expected.tolist(), abs=1e-5)


@pytest.mark.parametrize("page", ["site/mine/index.html", "work/mine/report.html"])
def test_sorting_searching_and_swapping(report, root, page):
    report.open(root / page, "sort-global=Method|ascending&search-global=")
    methods = report.read_table("global")["Method"].tolist()
    assert [name for name in methods if name.isdigit()] == ["9", "044", "120"]
    report.page.focus("#global th:has-text('Pearson') button")
    with report.expect_navigation() as browser_page:
        browser_page.keyboard.press("Enter")
    assert report.read_table("global")["Method"].tolist() == sorted(NOISE_BY_METHOD, key=NOISE_BY_METHOD.get)
    assert browser_page.evaluate("document.activeElement.textContent") == "Pearson"
    browser_page.locator("input[type=search]").press_sequentially("SKIP")
    assert report.read_table("global")["Method"].tolist() == ["skipper"]
    report.open(root / page, "table=global_breakdown&sort-global_breakdown=Subset|ascending")
    assert report.read_table("global_breakdown")["Subset"].unique().tolist() == [
        "under 150",
        "150 to 299",
        "300 or more",
    ]

    report.open(root / page, "view=methods&method=skipper&other=9&sort-targets=Imputed|ascending")
    table = report.read_table("targets")
    assert table.query("Imputed != ''")[["Target", "Imputed"]].to_numpy().tolist() == [["t7", "skipper: no prediction"]]
    assert report.read_traces("comparison", "name", "customdata")[-1] == ["imputed: no prediction", ["t7"]]
    report.select_option("method", "9")
    assert [browser_page.input_value(f"select[name={name}]") for name in ("method", "other")] == ["9", "skipper"]


def test_a_long_table_is_sorted_before_it_is_paged(report, root, tmp_path):
    report.open(root / "work/mine/report.html", "table=global_by_target&sort-global_by_target=Loss (MAE)|descending")
    expected = harness.evaluate(root / "work/mine", "global_by_target").sort_values("loss", ascending=False)
    assert len(expected) > 1000
    assert report.read_table("global_by_target")["Target"].tolist() == expected["target"][:50].tolist()
    report.page.click(".pager button:text-is('Next')")
    assert report.read_table("global_by_target")["Target"].tolist() == expected["target"][50:100].tolist()
    actual = pd.read_csv(report.download_file("#save-global_by_target-csv", tmp_path))["Loss (MAE)"]
    assert actual.tolist() == pytest.approx(expected["loss"].tolist())


def test_a_chart_zooms_and_an_empty_panel_states_the_reason(report, root):
    report.open(root / "work/mine/report.html", "view=models&target=t7&method=skipper")
    assert "No model of t7 has both a global score by skipper" in report.read_text()
    report.select_option("method", "9")
    assert "no true scores of this model's residues" in report.read_text()
    report.drag_on_chart("scores", (0.2, 0.8), (0.8, 0.2))
    report.page.wait_for_function("() => document.getElementById('scores').layout.xaxis.range[0] > 0")
    report.click("#pool tr:not([aria-current]) a")
    assert report.read_axis("scores")["range"] == pytest.approx([0.2, 0.8], abs=0.01)
    report.page.click("#reset-scores")
    report.page.wait_for_function("() => document.getElementById('scores').layout.xaxis.range[0] === 0")


def test_a_pages_downloads_equal_the_runs_files(report, root, tmp_path):
    for page in ("work/mine/report.html", "site/mine/index.html"):
        report.open(root / page, "table=global")
        for suffix in ("csv", "tex", "no-intervals-tex"):
            path = report.download_file(f"#save-global-{suffix}", tmp_path)
            assert path.read_text() == (root / "work/mine/leaderboards" / path.name).read_text()
    assert "95%" not in path.read_text().replace("\\", "") and "{[}" not in path.read_text()


@pytest.fixture(scope="module")
def our_site(tmp_path_factory):
    """The site of the repository's leaderboards, built beside a copy of them."""
    directory = tmp_path_factory.mktemp("our_site")
    shutil.copytree(ROOT / "leaderboards", directory / "leaderboards")
    arguments = ["publish", str(directory / "leaderboards"), "--no-run", "--site", str(directory / "site")]
    assert run_command_line(arguments) == 0
    return directory / "site"


def test_our_site_fits_defines_every_heading_and_has_legible_latex(report, our_site, tmp_path):
    assert not list((our_site.parent / "leaderboards").rglob("*.html"))
    recipes, site = read_recipes(ROOT / "leaderboards/recipes.yaml"), read_site(ROOT / "leaderboards/site.yaml")
    assert {recipe.task for recipe in recipes.values()} == set(site.tasks)
    report.page.goto((our_site / "index.html").as_uri())
    assert report.page.locator(".card").count() == len(recipes)
    assert report.page.evaluate("document.documentElement.scrollHeight") < 3000
    for name in recipes:
        for table in read_summary(our_site / f"{name}/index.html")["tables"]:
            assert [column["name"] for column in table["columns"] if "The column" in column["definition"]] == [], name
    for name, table in [("bm55", "predictors"), ("casp15-predictors", "stability"), ("casp15-groups", "global")]:
        report.open(our_site / f"{name}/index.html", f"table={table}")
        assert report.page.locator(".scroll").evaluate("box => box.scrollWidth <= box.clientWidth"), name
    paths = [report.download_file(f"#save-global-{suffix}", tmp_path) for suffix in ("tex", "no-intervals-tex")]
    assert min(compile_latex(paths, tmp_path)) >= 5.5


def test_the_page_marks_the_best_method_within_each_predictor(report, our_site):
    report.open(our_site / "casp15-predictors/index.html", "table=local_by_predictor")
    assert report.read_table("local_by_predictor")["Method"].tolist() == ["confidence"] * 4
    assert report.page.locator("#local_by_predictor :is(.best, .tied)").count() == 0
    assert "Marks compare the methods within one predictor, and not the predictors" in report.read_text()

    report.open(our_site / "af3-rosettafold-methods/index.html", "table=local_by_predictor")
    table = report.read_table("local_by_predictor")
    cells = report.page.locator(f"#local_by_predictor tbody td:nth-child({table.columns.get_loc('AUC_r') + 1})")
    is_marked = cells.evaluate_all("cells => cells.map(cell => cell.classList.contains('best'))")
    scores = pd.read_csv(our_site / "af3-rosettafold-methods/local_by_predictor.csv")
    expected = scores.loc[scores.groupby("predictor")["auc_r"].idxmax(), ["predictor", "method"]]
    assert len(expected) > 1
    assert table.loc[is_marked, ["Predictor", "Method"]].to_numpy().tolist() == expected.to_numpy().tolist()


def test_marks_are_per_predictor_and_a_method_without_rivals_has_none(root):
    provenance = json.loads((root / "site/mine/provenance.json").read_text())
    table = pd.DataFrame({"predictor": [*"aab"], "method": [*"xyx"], "ase": [90.0, 80, 70], "ranked_by": "ase"})
    formatted = format_leaderboard("local_by_predictor", table.assign(ase_mark=["best", "behind", "best"]), provenance)
    assert formatted["ASE"].tolist() == ["90.00*", "80.00", "70.00"]


def test_a_large_run_lists_the_models_of_its_first_targets(root, monkeypatch, tmp_path):
    monkeypatch.setattr(report_summary, "_MAX_LISTED_MODELS", 6)
    settings = ["dataset.targets=[t0,t1,t2]", "evaluate.resamples=20", "workers=1"]
    harness.run(*settings, dataset="tables", path=root / "wide.csv", out=tmp_path)
    summary = read_summary(tmp_path / "report.html")
    assert (summary["models"]["target"], summary["unlistedTargets"]) == (["t0"] * 4 + ["t1"] * 4, ["t2"])


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("site.yaml", "links: {Home: 'javascript:alert(1)'}", "links.Home must be an HTTP URL or a relative path"),
        ("site.yaml", "entrants: {a: {link: 'javascript:alert(1)'}}", "link must be an HTTP URL"),
        ("site.yaml", "titel: x", "unknown field `titel`"),
        ("recipes.yaml", "a: {title: T, about: A, keep: [global]}", "missing required field `commands`"),
    ],
)
def test_invalid_site_files_are_refused(cli, name, text, expected):
    write_file(Path("site/recipes.yaml"), "{}")
    write_file(Path("site") / name, text)
    result = cli("publish", "site")
    assert (result.status, expected in result.err) == (2, True), result.err


def test_the_front_ends_lines_are_short_and_its_lock_file_has_no_address():
    """Biome does not break long strings and comments."""
    paths = [*(ROOT / "frontend/src").rglob("*.*"), ROOT / "frontend/build.js"]
    assert [path.name for path in paths if max(map(len, path.read_text().splitlines())) > 120] == []
    assert '"resolved"' not in (ROOT / "frontend/package-lock.json").read_text()
