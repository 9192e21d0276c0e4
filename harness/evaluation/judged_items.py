"""The interfaces, ligands and chains that structure predictors are judged on, with each model's scores of them."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from harness.evaluation.queries import QueryRunner
from harness.io.chain_ids import COPY_SEPARATOR
from harness.io.target_lists import CHAIN, INTERFACE, LIGAND, TARGET
from harness.protein.clustering import is_seen_in_training
from harness.protein.interface_types import PROTEIN, PROTEIN_LIGAND, Molecule
from harness.protein.ligand import LIGAND_CATEGORY

ITEM_SCORES = {
    INTERFACE: ("dockq", "irmsd", "lrmsd", "ilddt", "lddt"),
    LIGAND: ("ligand_rmsd", "lddt_pli", "lddt_lp", "lddt"),
    CHAIN: ("lddt", "tm_score", "gdt_ts", "rmsd"),
}
"""The scores of each level. The `lddt` of an interface or a ligand is that of the whole model."""
_LABEL_TABLES = {INTERFACE: "interface_labels", LIGAND: "ligand_labels", CHAIN: "chain_labels"}
_MODEL_COLUMNS = ["target", "model", "predictor", "predictor_rank"]


@dataclass(frozen=True)
class NativeChain:
    """A polymer chain of a native."""

    molecule: Molecule
    ids: tuple[str, ...]  # as `Native.list_chain_ids`


@dataclass(frozen=True)
class Item:
    """An interface, a ligand or a chain of a target."""

    target: str
    name: str
    level: str
    type: str  # an interface type, or a chain's polymer
    sides: tuple[tuple[NativeChain, ...], ...]  # two of an interface, and one of a chain or of a ligand's site
    ligand_name: str | None = None

    @property
    def chains(self) -> list[NativeChain]:
        return [chain for side in self.sides for chain in side]


@dataclass(frozen=True)
class JudgedItems:
    """The selected items of a run."""

    items: Sequence[Item]
    scores: pd.DataFrame  # by item and model: `item` (an index), `is_failure`, `_MODEL_COLUMNS` and the scores
    left_out: pd.DataFrame  # target, item, reason


@dataclass(frozen=True)
class _Occurrence:
    """An item as it is in one reference. Models of one target may have different references, such as two copies."""

    item: Item
    reference: tuple[str, str]
    rows: Sequence[int]  # of the table of scores
    contact_count: int
    ligand_ids: Collection[str]
    is_default: bool  # judged even if no list names it


def collect_judged_items(runner: QueryRunner, models: pd.DataFrame, targets: Collection[str]) -> JudgedItems:
    """Collect the items of `targets`, given the result of `rank_models`."""
    listed_rows = _group_by_target(runner, "listed_items")
    levels = [INTERFACE, LIGAND, *([CHAIN] if listed_rows else [])]
    scores = pd.concat([_fetch_scores(runner, level) for level in levels], ignore_index=True)
    chains: dict[tuple[str, str], dict[str, NativeChain]] = defaultdict(dict)
    scored_ids: dict[str, set[str]] = defaultdict(set)
    for row in _fetch_rows(runner, "native_chains"):
        chain = NativeChain(Molecule(row["molecule_type"], row["sequence"]), tuple(row["chain_ids"].split("+")))
        chains[row["target"], row["native"]][row["chain"]] = chain
        scored_ids[row["target"]].update(chain.ids)
    occurrences: dict[str, list[_Occurrence]] = defaultdict(list)
    has_ligands = runner.fetch_column("select exists (from ligands)")[0]
    for occurrence in _iterate_occurrences(scores[scores["target"].isin(scored_ids)], chains, has_ligands):
        occurrences[occurrence.item.target].append(occurrence)

    homologs, labelled_targets = _group_by_target(runner, "training_homologs"), set(models["target"])
    left_out = [(row["target"], TARGET, row["reason"]) for row in _fetch_rows(runner, "target_selections")]
    left_out += [(target, row["item"], row["reason"]) for target, rows in listed_rows.items() for row in rows]
    rows_by_item: list[tuple[Item, list[int]]] = []
    for target in targets:
        target_rows = [row for row in listed_rows.get(target, ()) if not row["reason"]]
        if target not in labelled_targets and all(row["level"] == TARGET for row in target_rows):
            left_out.append((target, TARGET, "no predictor has a model of it, so its interfaces are unknown"))
        for item, rows in _select_items(occurrences[target], target_rows):
            reason = _describe_training_overlap(item, homologs.get(target, ()))
            if not rows and all(scored_ids[target].issuperset(chain.ids) for chain in item.chains):
                reason = reason or "its molecules are not in contact in the scored chains of the native"
            if reason:
                left_out.append((target, item.name, reason))
            else:
                rows_by_item.append((item, rows))
    left_out_table = pd.DataFrame(left_out, columns=["target", "item", "reason"], dtype="str").dropna()
    return JudgedItems(
        [item for item, _ in rows_by_item],
        _gather_scores(rows_by_item, scores, models),
        left_out_table.drop_duplicates().sort_values(["target", "item"], ignore_index=True),
    )


def _fetch_rows(runner: QueryRunner, table: str) -> list[dict[str, Any]]:
    return runner.database.sql(f"select distinct * from {table} order by all").to_arrow_table().to_pylist()


def _group_by_target(runner: QueryRunner, table: str) -> dict[str, list[dict[str, Any]]]:
    groups: dict[str, list[dict[str, Any]]] = {}
    for row in _fetch_rows(runner, table):
        groups.setdefault(row["target"], []).append(row)
    return groups


def _fetch_scores(runner: QueryRunner, level: str) -> pd.DataFrame:
    rows = runner.fetch_frame(f"join_item_labels('{_LABEL_TABLES[level]}', 'models', 'labels', 'reference_selections')")
    rows = rows.assign(level=level, item_name=rows[level])
    return rows if level == CHAIN else rows.assign(lddt=rows["model_lddt"])


def _iterate_occurrences(
    scores: pd.DataFrame, chains: Mapping[tuple[str, str], Mapping[str, NativeChain]], has_ligands: bool
) -> Iterator[_Occurrence]:
    keys = ["target", "native", "reference", "level", "item_name"]
    groups = scores.reset_index().sort_values([*keys, "index"]).groupby(keys)
    first_rows = groups[["interface_type", "site_chains", "name", "category", "label_chain"]].first()
    rows = first_rows.assign(contact_count=groups["contacts"].max().fillna(0), rows=groups["index"].agg(list))
    for row in rows.reset_index().itertuples():
        native_chains = chains[row.target, row.native]
        sides = _parse_sides(row.site_chains if row.level == LIGAND else row.item_name, native_chains)
        if row.level == LIGAND:
            sides = (sides[0][:1],)
        item = Item(row.target, row.item_name, row.level, row.interface_type, sides)
        is_default = row.level == INTERFACE
        if row.level == LIGAND:
            item = replace(item, type=PROTEIN_LIGAND, ligand_name=row.name)
            is_default = has_ligands and row.category == LIGAND_CATEGORY
        ligand_ids = row.item_name, row.label_chain
        yield _Occurrence(item, (row.native, row.reference), row.rows, row.contact_count, ligand_ids, is_default)


def _parse_sides(text: str, chains: Mapping[str, NativeChain]) -> tuple[tuple[NativeChain, ...], ...]:
    """Parse `H,L:A` by the names in `chains`, since a chain's name may be a comma or a colon too."""
    sides, names = [list[NativeChain]()], "|".join(map(re.escape, sorted(chains, key=len, reverse=True)))
    for name, separator in re.findall(f"({names})([,:]|$)", text):
        sides[-1].append(chains[name])
        if separator == ":":
            sides.append([])
    return tuple(map(tuple, sides))


def _select_items(
    occurrences: Sequence[_Occurrence], listed_rows: Sequence[Mapping[str, Any]]
) -> Iterator[tuple[Item, list[int]]]:
    """Yield each item of one target with its rows of scores: the listed ones, then the others if they are selected."""
    remaining, target_level_rows = list(occurrences), [row for row in listed_rows if row["level"] == TARGET]
    listed_keys = set[object]()
    for row in listed_rows:
        key = row["level"], row["interface_type"], row["ligand"] or frozenset(row["chain_ids"].split())
        if row["level"] != TARGET and key not in listed_keys:
            listed_keys.add(key)
            item = _build_listed_item(row)
            matches = [occurrence for occurrence in occurrences if _is_match(occurrence, item, row["ligand"])]
            remaining = [occurrence for occurrence in remaining if occurrence not in matches]
            yield item, [index for occurrence in matches for index in occurrence.rows]
    if target_level_rows or not listed_rows:
        declared_type = next((row["interface_type"] for row in target_level_rows if row["interface_type"]), None)
        for item, rows in _merge_references([occurrence for occurrence in remaining if occurrence.is_default]):
            yield replace(item, type=declared_type) if declared_type and item.level == INTERFACE else item, rows


def _build_listed_item(row: Mapping[str, Any]) -> Item:
    cells = zip(row["molecule_types"].split(), row["sequences"].split(), row["chain_ids"].split(), strict=True)
    sides = tuple((NativeChain(Molecule(kind, sequence), (chain_id,)),) for kind, sequence, chain_id in cells)
    item_type = PROTEIN_LIGAND if row["level"] == LIGAND else row["interface_type"]
    if row["level"] == CHAIN:
        item_type = PROTEIN if sides[0][0].molecule.sequence.isupper() else sides[0][0].molecule.type
    return Item(row["target"], row["item"], row["level"], item_type, sides, row["ligand_name"])


def _is_match(occurrence: _Occurrence, listed_item: Item, ligand_id: str | None) -> bool:
    if occurrence.item.level != listed_item.level:
        return False
    if listed_item.level == LIGAND:
        return ligand_id in occurrence.ligand_ids
    chains, listed_ids = occurrence.item.chains, [chain.ids[0] for chain in listed_item.chains]
    return any(
        all(chain_id in chain.ids for chain_id, chain in zip(listed_ids, ordered_chains, strict=True))
        for ordered_chains in (chains, chains[::-1])
    )


def _merge_references(occurrences: Sequence[_Occurrence]) -> Iterator[tuple[Item, list[int]]]:
    """Merge the occurrences that have the same molecules, and among those the same rank by size in their references."""
    counts, merged = Counter[object](), dict[object, tuple[Item, list[int]]]()
    for occurrence in sorted(occurrences, key=lambda occurrence: -occurrence.contact_count):
        item = occurrence.item
        molecules = item.ligand_name, *sorted(chain.molecule for chain in item.chains)
        counts[molecules, occurrence.reference] += 1
        merged.setdefault((molecules, counts[molecules, occurrence.reference]), (item, []))[1].extend(occurrence.rows)
    return iter(merged.values())


def _describe_training_overlap(item: Item, homolog_rows: Sequence[Mapping[str, Any]]) -> str:
    """Name the homologs of an item that was seen in training. Empty for any other item."""
    names = {row["chain_id"]: row["homolog"] for row in homolog_rows}
    homologs = [names.get(chain.ids[0]) or names.get(chain.ids[0].split(COPY_SEPARATOR)[0]) for chain in item.chains]
    if not names or not is_seen_in_training([chain.molecule for chain in item.chains], list(map(bool, homologs))):
        return ""
    return f"homologous to the training sequences {', '.join(dict.fromkeys(filter(None, homologs)))}"


def _gather_scores(
    rows_by_item: Sequence[tuple[Item, list[int]]], scores: pd.DataFrame, models: pd.DataFrame
) -> pd.DataFrame:
    """Gather each item's rows. A listed item of chains that every model lacks is a failure of each model."""
    names = dict.fromkeys(name for level_names in ITEM_SCORES.values() for name in level_names)
    columns = ["item", "is_failure", *_MODEL_COLUMNS, "ligand_success", *names]
    scored_rows = scores.loc[[row for _, rows in rows_by_item for row in rows]].assign(is_failure=False)
    scored_rows["item"] = [index for index, (_, rows) in enumerate(rows_by_item) for _ in rows]
    absent_items = pd.DataFrame(
        [(index, item.target, item.level) for index, (item, rows) in enumerate(rows_by_item) if not rows],
        columns=["item", "target", "level"],
    )
    failed_rows = absent_items.merge(models[[*_MODEL_COLUMNS, "lddt"]]).assign(is_failure=True)
    failed_rows["lddt"] = failed_rows["lddt"].mask(failed_rows["level"] == CHAIN)
    failed_rows["dockq"] = failed_rows["ligand_success"] = 0.0
    gathered = pd.concat([rows.reindex(columns=columns) for rows in (scored_rows, failed_rows)], ignore_index=True)
    return gathered.astype({"item": int, "is_failure": bool} | dict.fromkeys(["ligand_success", *names], float))
