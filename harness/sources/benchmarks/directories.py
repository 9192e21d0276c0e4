"""Sources whose files are in a directory: a user's copy, or an archive that is extracted into the cache."""

import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.io.files import (
    DiskFile,
    iter_member_streams,
    list_files_recursively,
    translate_read_errors,
    write_atomically,
)
from harness.io.outputs import lock_directory
from harness.progress import log, track_progress
from harness.sources.benchmarks.base import FileProvider, get_benchmark_cache, join_escaped_path
from harness.sources.downloads import Site


class LocalDirectory(FileProvider):
    """The files under `root`."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def list_paths(self) -> list[str]:
        return [file.path.relative_to(self._root).as_posix() for file in list_files_recursively(self._root)]

    def get_local_path(self, path: str) -> Path:
        return self._root / path


def open_archive(url: str, checksum: str) -> LocalDirectory:
    """Open the archive at `url`, which is downloaded, verified against `checksum` and extracted on first use."""
    base_url, _, name = url.rpartition("/")
    site = Site(base_url, checksums={name: checksum})

    def download_archive() -> DiskFile:
        log.info(f"{url}: {site.describe_pending_downloads([name])}")
        return site.require_file(name)

    return LocalDirectory(extract_once(checksum, download_archive))


def extract_once(checksum: str, download_archive: Callable[[], DiskFile]) -> Path:
    """Get the directory of the members of the archive with `checksum`. The download is deleted once it is extracted."""
    directory = get_benchmark_cache() / checksum.replace(":", "-") / "files"
    if directory.exists():
        return directory
    with lock_directory(directory.parent):
        if not directory.exists():
            archive = download_archive()
            with TemporaryDirectory(prefix=".", dir=directory.parent) as temporary_directory:
                (root := Path(temporary_directory, "files")).mkdir()
                for name, _, stream in track_progress(iter_member_streams(archive), "extracting files"):
                    with (
                        translate_read_errors(),
                        write_atomically(join_escaped_path(root, name)) as path,
                        path.open("wb") as output,
                    ):
                        shutil.copyfileobj(stream, output)
                root.rename(directory)
            archive.path.unlink()
    return directory
