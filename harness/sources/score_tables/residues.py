"""Users' per-residue tables: a summary that makes validation fast, and residue numbers across concatenated chains."""

from collections.abc import Mapping, Sequence

import duckdb

from harness.errors import InputError
from harness.protein.matching import NO_CHAIN
from harness.store.database import quote_identifier

_CREATE_KNOWN_CHAINS = f"""
    create view known_chains as
    with
        model_chain_names as (select target, model, string_split(chain, ' ') as names from stored_models),
        target_chains as (
            select target, first_residue - 1 as start, last_residue - start as length,
                row_number() over (partition by target order by first_residue) as chain_number
            from stored_chains
        )
    select target, model, names[chain_number] as chain, start, length, len(names) as target_chain_count
    from model_chain_names join target_chains using (target) where chain <> '{NO_CHAIN}'
"""
# The offset of the residue numbers of each chain that a table names. Where reference rows give a target's chains,
# they alone define the axis, and `min_residue` and `max_residue` bound the residues that are on it.
_CREATE_CHAIN_STARTS = """
    create table chain_starts as
    with
        chain_ranges as (
            select target, model, chain, min(residue) as first_number, max(residue) as last_number,
                max(chain_count) as chain_count
            from input_chains where chain is not null and not is_reference group by all
        ),
        axis_rows as (
            from input_chains where chain is not null
            qualify is_reference or not bool_or(is_reference) over (partition by target)
        ),
        assemblies as (select target, max(chain_count) > 1 as is_assembly from axis_rows group by all),
        chain_sizes as (
            select target, chain, min(least(residue, 1)) as axis_min, max(residue) as axis_max,
                axis_max - axis_min + 1 as size
            from axis_rows group by target, chain
        ),
        chain_offsets as (
            select target, chain, axis_min, axis_max,
                if(is_assembly, sum(size) over (partition by target order by chain) - size + 1 - axis_min, 0) as start
            from chain_sizes join assemblies using (target)
        ),
        known_models as (
            select target, model, max(target_chain_count) as target_chain_count, list(chain order by start) as names
            from known_chains group by all
        )
    select target, model, chain, first_number, last_number, length, names,
        coalesce(known_chains.start, chain_offsets.start)::integer as start,
        names is not null and length is null and greatest(known_models.target_chain_count, chain_count) > 1
            as is_unknown,
        if(length is null and (is_assembly or chain_count > 1), axis_min, first_number) as min_residue,
        if(length is null and (is_assembly or chain_count > 1), axis_max, last_number) as max_residue
    from chain_ranges join assemblies using (target) left join chain_offsets using (target, chain)
        left join known_chains using (target, model, chain) left join known_models using (target, model)
"""
_FIND_UNKNOWN_CHAIN = "select target, model, chain, names from chain_starts where is_unknown order by all limit 1"
_FIND_OUT_OF_RANGE_RESIDUE = """
    select target, model, chain, if(first_number < 1, first_number, last_number), length from chain_starts
    where length is not null and (first_number < 1 or last_number > length) order by all limit 1
"""
_FIND_PARTIALLY_NAMED_CHAINS = """
    select target, min(origin) filter (chain_count > 1), min(origin) filter (chain is null) from input_chains
    anti join known_chains using (target) group by target having max(chain_count) > 1 and count(chain) < count(*)
    order by target limit 1
"""


def build_summary_sql(part: str, names: Sequence[str], values: Sequence[str]) -> str:
    """Build SQL that reduces each block of 64 residues to two rows: its minimum values and its maximum values.

    `row_count` sums to the number of rows, and `residue_mask` has a bit for each residue.
    """
    extremes = [
        f"unnest([min({column}), max({column})]) as {column}" for column in map(quote_identifier, ["residue", *values])
    ]
    keys = f"{', '.join(names)}, chain"
    return f"""
        select {keys}, {", ".join(extremes)}, unnest([count(*), 0]) as row_count,
            bit_or(1::ubigint << (residue & 63)::ubigint) as residue_mask
        from {part} group by {keys}, residue >> 6
    """


def build_duplicate_residues_sql(names: Sequence[str], summary_table: str) -> str:
    """Build SQL for the models in which a residue may have two rows."""
    keys = ", ".join(names)
    return f"""
        from (
            select {keys}, chain, sum(row_count) > bit_count(bit_or(residue_mask)) as has_duplicates
            from {summary_table} group by {keys}, chain, residue >> 6
        )
        select 1 group by {keys} having bool_or(has_duplicates) or count(chain) between 1 and count(*) - 1
    """


def _build_chain_queries(residue_keys: Mapping[str, Sequence[str]]) -> list[str]:
    return [
        f"""
        select '{table}' as origin, target, model, chain, unnest([first_number, last_number]) as residue, chain_count,
            false as is_reference
        from (
            select target, model, chain, min(residue) as first_number, max(residue) as last_number,
                count(chain) over (partition by {", ".join(names)}) as chain_count
            from summary_{table} group by {", ".join(names)}, chain
        )"""
        for table, names in residue_keys.items()
    ]


def create_reference_chains(database: duckdb.DuckDBPyConnection) -> None:
    """Create `reference_chains` without rows."""
    database.execute("""
        create table reference_chains (
            origin varchar, target varchar, model varchar, chain varchar, residue integer, chain_count bigint,
            is_reference boolean
        )""")


def add_reference_chains(database: duckdb.DuckDBPyConnection, residue_keys: Mapping[str, Sequence[str]]) -> None:
    """Set the chains of these tables as the residue axis for every later call of `create_chain_starts`."""
    for query in _build_chain_queries(residue_keys):
        database.execute(f"insert into reference_chains select * replace (true as is_reference) from ({query})")


def create_chain_starts(database: duckdb.DuckDBPyConnection, residue_keys: Mapping[str, Sequence[str]]) -> bool:
    """Create `chain_starts`. Returns False if no table names a chain. `residue_keys` has each table's name columns.

    If the models' files are known, chain names refer to them. Otherwise chains are concatenated in order of name.
    """
    sources = ["reference_chains", *(f"summary_{table}" for table in residue_keys)]
    if not residue_keys or not any(
        database.sql(f"select count(chain) from {name}").fetchall()[0][0] for name in sources
    ):
        return False
    parts = ["from reference_chains", *_build_chain_queries(residue_keys)]
    database.execute(f"create table input_chains as {' union all '.join(parts)}")
    database.execute(_CREATE_KNOWN_CHAINS)
    database.execute(_CREATE_CHAIN_STARTS)
    if rows := database.sql(_FIND_UNKNOWN_CHAIN).fetchall():
        target, model, chain, names = rows[0]
        raise InputError(f"{model} of {target} has no chain {chain}, only {', '.join(names)}")
    if rows := database.sql(_FIND_OUT_OF_RANGE_RESIDUE).fetchall():
        target, model, chain, residue, length = rows[0]
        raise InputError(
            f"chain {chain} of {model} of {target} has no residue {residue}; "
            f"beside a column chain, residues count from 1 to {length} along that chain's sequence"
        )
    if rows := database.sql(_FIND_PARTIALLY_NAMED_CHAINS).fetchall():
        target, with_chains, without_chains = rows[0]
        raise InputError(
            f"{with_chains} gives the chains of {target}, and rows of {without_chains} do not; give every row its chain"
        )
    return True


def build_renumbered_sql(table: str) -> str:
    """Build SQL for `table` with its residues numbered consecutively across all chains."""
    return f"""
        select input_rows.* exclude (chain) replace (residue + coalesce(start, 0) as residue)
        from ({table}) input_rows left join chain_starts using (target, model, chain)
        where chain is null or residue between min_residue and max_residue
    """
