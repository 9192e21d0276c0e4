"""`harness publish`: run the recipes of a directory of leaderboards, and write its site."""

import datetime
import json
import sys
from argparse import Namespace
from collections.abc import Mapping
from contextlib import redirect_stdout
from pathlib import Path

from harness.cli.main import run_command_line
from harness.errors import check_choice
from harness.io.files import require_existing_path
from harness.io.outputs import Content, OutputDirectory
from harness.progress import log
from harness.report.published import DATE_FILE, SUBMISSIONS_TABLE
from harness.report.recipes import RECIPES_FILE, SITE_FILE, Recipe, read_recipes, read_site
from harness.report.site import PAGE_FILE, list_drill_down_files, list_result_files, render_site


def run_publish_command(arguments: Namespace) -> int:
    """Run `harness publish`, and return its exit status."""
    directory, work_directory = Path(arguments.directory), Path(arguments.work)
    recipes, site = read_recipes(require_existing_path(directory / RECIPES_FILE)), read_site(directory / SITE_FILE)
    for name in arguments.only or ():
        check_choice("--only", name, list(recipes))
    results_writer = OutputDirectory(directory, legacy_files=_list_legacy_files(directory, recipes))
    site_directory = Path(arguments.site or directory).expanduser()
    is_separate = site_directory.resolve() != directory.resolve()
    site_writer = OutputDirectory(site_directory) if is_separate else results_writer
    site_writer.check_writable([PAGE_FILE])
    selected_names = [] if arguments.no_run else [name for name in recipes if name in (arguments.only or recipes)]
    failed_names = [
        name for name in selected_names if not _rebuild_recipe(name, recipes[name], results_writer, work_directory)
    ]
    files: dict[str, Content] = dict(render_site(directory, site, recipes))
    if is_separate:
        paths = [directory / RECIPES_FILE, *(path for name in recipes for path in list_result_files(directory / name))]
        files |= {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}
    site_writer.write(files)
    site_writer.remove_outdated_files(lambda name: name not in files and (is_separate or name.endswith(PAGE_FILE)))
    log.info(f"the site is {site_directory / PAGE_FILE}")
    if failed_names:
        log.error(f"harness: these recipes failed, and their files are unchanged: {', '.join(failed_names)}")
    return int(bool(failed_names))


def _list_legacy_files(directory: Path, recipes: Mapping[str, Recipe]) -> list[Path]:
    """List the files that release 0.1.0, which kept no output manifest, wrote for `recipes`."""
    published_names = [name for name in recipes if any((directory / name).glob("*.json"))]
    files = [
        path
        for name in published_names
        for stem in [*recipes[name].keep, "provenance"]
        for path in (directory / name).glob(f"{stem}.*")
    ]
    return [*files, directory / PAGE_FILE] if published_names else []


def _rebuild_recipe(name: str, recipe: Recipe, writer: OutputDirectory, work_directory: Path) -> bool:
    log.info(f"== {name}")
    output_directory = work_directory / name
    for argv in recipe.parse_commands(work_directory.as_posix()):
        overrides = [] if argv[0] == "rgn" else [f"out={output_directory}", f"store={work_directory / 'store'}"]
        with redirect_stdout(sys.stderr):
            if run_command_line([*argv, *overrides]):
                return False
    tables_directory = output_directory / "leaderboards"
    if missing := [stem for stem in recipe.keep if not any(tables_directory.glob(f"{stem}.*"))]:
        log.error(f"harness: the recipe {name} did not produce {missing[0]}")
        return False
    patterns = [f"{stem}.*" for stem in [*recipe.keep, SUBMISSIONS_TABLE, "provenance"]]
    if recipe.per_target:
        patterns += [file_name for stem in recipe.keep for file_name in list_drill_down_files(stem)]
    contents = {
        f"{name}/{path.name}": path.read_bytes() for pattern in patterns for path in tables_directory.glob(pattern)
    }
    date_file = f"{name}/{DATE_FILE}"
    if writer.find_changed_files(contents) or not (writer.root / date_file).exists():
        contents[date_file] = json.dumps({"date": datetime.date.today().isoformat()}).encode() + b"\n"
    writer.write(contents)
    current_files = {*contents, date_file, f"{name}/{PAGE_FILE}"}
    writer.remove_outdated_files(lambda path: path.startswith(f"{name}/") and path not in current_files)
    return True
