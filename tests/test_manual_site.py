"""The manual's site, built as `make manual` builds it."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import harness
from scripts.collect_manual import collect_pages
from tests.support.data import ROOT


def test_site_has_no_broken_link_and_indexes_every_page_and_public_name(tmp_path):
    collect_pages(tmp_path / "out/manual/pages")
    shutil.copy(ROOT / "zensical.toml", tmp_path)
    (tmp_path / "harness").symlink_to(ROOT / "harness")
    command = [Path(sys.executable).with_name("zensical"), "build", "--strict"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr

    site = tmp_path / "out/manual/site"
    locations = {item["location"] for item in json.loads((site / "search.json").read_text())["items"]}
    navigation = (ROOT / "zensical.toml").read_text()
    for path in set(ROOT.glob("docs/**/*.md")) - {ROOT / "docs/index.md"}:
        page = path.relative_to(ROOT)
        assert f'"{page.as_posix()}"' in navigation
        assert page.with_suffix(".html").as_posix() in locations
    assert {f"docs/api.html#harness.{name}" for name in harness.__all__ if name != "__version__"} <= locations
    assert "docs/commands.html#harness-assess" in locations
