"""Loading of an estimator from an untrusted skops archive."""

import io
import json
import zipfile
from collections.abc import Collection, Iterator
from typing import Any

import sklearn
import skops.io

from harness import limits
from harness.errors import InputError
from harness.methods.estimator_types import check_type
from harness.methods.estimator_validation import StoredTree, validate_estimators
from harness.store.migrations.scikit_learn import describe_versions, report_version

_SCHEMA = "schema.json"
_MIN_PROTOCOL = 2
"""Nodes of earlier protocols name their objects in other fields, which `check_type` would not see."""

type Node = dict[str, Any]


def load_estimator(content: bytes, packages: Collection[str]) -> Any:
    """Build the object in the skops archive `content`, from estimator classes of `packages` only, and validate it."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        limits.ARRAY_BYTES.check_value(sum(member.file_size for member in archive.infolist()))
        limits.FILE_BYTES.check_value(archive.getinfo(_SCHEMA).file_size)
        members = {name: archive.read(name) for name in archive.namelist()}
    schema = json.loads(members[_SCHEMA])
    if schema["protocol"] < _MIN_PROTOCOL:
        raise InputError(f"the weights have skops protocol {schema['protocol']}; expected at least {_MIN_PROTOCOL}")
    nodes = list(_walk_nodes(schema))
    names = {(node["__loader__"], node["__module__"], node["__class__"]) for node in nodes}
    names = {name for name in names if name[0] != "TreeNode"}
    for name in sorted(names):
        check_type(*name, packages)
    trusted = [f"{module}.{name}" for loader, module, name in names if loader != "FunctionNode"]
    versions = sorted(set(filter(None, map(_replace_version, nodes))) - {sklearn.__version__})
    for node in nodes:
        if node["__loader__"] == "TreeNode":
            _defer_tree(node)
    members[_SCHEMA] = json.dumps(schema).encode()
    try:
        estimator = skops.io.loads(_pack_members(members), trusted=[*trusted, StoredTree])
        validate_estimators(estimator)
    except Exception as error:
        if not versions:
            raise
        raise InputError(f"{error}; {describe_versions(versions[0])}") from None
    for version in versions:
        report_version(version)
    return estimator


def _walk_nodes(value: Any) -> Iterator[Node]:
    """Yield everything in a schema that skops could take for a node."""
    if isinstance(value, dict):
        if isinstance(value.get("__loader__"), str):
            yield value
        value = list(value.values())
    if isinstance(value, list):
        for child in value:
            yield from _walk_nodes(child)


def _replace_version(node: Node) -> str | None:
    """Return the scikit-learn version that an estimator's state records, and replace it with the installed one.

    That avoids scikit-learn's warning for each estimator. Warning filters are shared by all threads, so none is set.
    """
    if node["__loader__"] != "DictNode" or "_sklearn_version" not in node["content"]:
        return None
    version_node = node["content"]["_sklearn_version"]
    version = str(json.loads(version_node["content"]))
    version_node["content"] = json.dumps(sklearn.__version__)
    return version


def _defer_tree(node: Node) -> None:
    """Turn the node of a `Tree` into one of a `StoredTree`."""
    content = [node.pop("__reduce__")["args"], node["content"]]
    node.update(
        __loader__="TupleNode", __module__=StoredTree.__module__, __class__=StoredTree.__name__, content=content
    )


def _pack_members(members: dict[str, bytes]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()
