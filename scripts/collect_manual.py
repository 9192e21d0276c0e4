"""Collects the pages of the manual's site: python scripts/collect_manual.py DIRECTORY

The pages keep their paths, so a link that works in the repository also works on the site.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from harness.cli.arguments import PIPELINE_COMMANDS

ROOT = Path(__file__).parents[1]
_LINK = re.compile(r"(?<=\]\()(?!\w+:|#)[^)#\s]+")
_UNSEARCHED_HEADER = "---\nsearch:\n  exclude: true\n---\n"


def collect_pages(directory: Path) -> None:
    """Write the manual into `directory`, with every file that it links to."""
    # The site's home page is at its root, one level above the other pages.
    home_page = _LINK.sub(lambda link: f"docs/{link[0]}", (ROOT / "docs/index.md").read_text(encoding="utf-8"))
    directory.mkdir(parents=True)
    (directory / "index.md").write_text(home_page, encoding="utf-8")
    paths = [*sorted(ROOT.glob("docs/**/*.md")), ROOT / "CHANGELOG.md"]
    paths.remove(ROOT / "docs/index.md")
    for path in paths:
        copy = directory / path.relative_to(ROOT)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix != ".md":
            shutil.copyfile(path, copy)
            continue
        text = path.read_text(encoding="utf-8")
        copy.write_text(_UNSEARCHED_HEADER + text if "leaderboards" in path.parts else text, encoding="utf-8")
        linked_paths = dict.fromkeys((path.parent / link).resolve() for link in _LINK.findall(text))
        paths += [linked_path for linked_path in linked_paths if linked_path not in paths]
    (directory / "docs/commands.md").write_text(format_command_reference(), encoding="utf-8")


def format_command_reference() -> str:
    """Format the help of each command. The stages share that of `run`."""

    def read_help(*command: str) -> str:
        return subprocess.check_output(
            [Path(sys.executable).with_name("harness"), *command, "--help"], encoding="utf-8"
        )

    overview = read_help()
    names = re.findall(r"^    (\w+)", overview.partition("commands:")[2], re.MULTILINE)
    sections = [f"# Command reference\n\n```text\n{overview}```\n"]
    for name in names:
        if name == "run" or name not in PIPELINE_COMMANDS:
            sections.append(f"## harness {name}\n\n```text\n{read_help(name)}```\n")
    return "\n".join(sections)


if __name__ == "__main__":
    collect_pages(Path(sys.argv[1]))
