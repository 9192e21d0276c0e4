"""The base of public data sets: a manifest, and a site that may have a mirror or a local copy."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import yaml

from harness.resources import DATASETS_DIRECTORY
from harness.sources.base import Source, require_dataset_path
from harness.sources.downloads import Site


def read_manifest(name: str) -> dict[str, Any]:
    """Read the packaged YAML manifest of the data set `name`."""
    return dict(yaml.safe_load((DATASETS_DIRECTORY / f"{name}.yaml").read_text("utf-8")))


@dataclass(kw_only=True)
class PublicSource(Source):
    """A data set that is downloaded, unless `path` names a local copy."""

    path: str | None = None
    mirror: str | None = None
    checksums: Mapping[str, str] = field(default_factory=dict)
    refresh: bool = False
    retries: int = 3

    def create_site(self, manifest: Mapping[str, Any]) -> Site:
        """Create the `Site` of `manifest`, with the user's mirror, local copy and checksums."""
        local_copy = require_dataset_path(self.path, "a copy") if self.path else None
        checksums = {**manifest.get("checksums", {}), **self.checksums}
        return Site(self.mirror or manifest["site"], local_copy, checksums, self.refresh, self.retries)
