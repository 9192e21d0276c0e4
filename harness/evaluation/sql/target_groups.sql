-- The groups that each labelled target falls in, for the breakdowns.
create or replace temp macro list_target_groups(labels, residue_labels, targets, target_facts, alignments) as table
with
    facts as (
        select
            target,
            any_value(coalesce(declared.class, parsed.class)) as class,
            any_value(family) as family,
            any_value(split) as source,
            any_value(coalesce(declared.length, parsed.length, last_residue)) as length,
            any_value(mean_lddt) as mean_lddt,
            any_value(neff) as neff
        from (select target, avg(lddt) as mean_lddt from query_table(labels) group by all)
        left join (select target, max(residue) as last_residue from query_table(residue_labels) group by all)
            using (target)
        left join query_table(targets) parsed using (target)
        left join query_table(target_facts) declared using (target)
        left join query_table(alignments) using (target)
        group by all
    ),
    group_labels as (
        select
            target,
            class,
            family,
            if(count(distinct source) over () > 1, source, null) as source,
            case when length < 150 then 'under 150' when length < 300 then '150 to 299' when length >= 300
                then '300 or more' end as length,
            case when mean_lddt >= 0.75 then 'easy' when mean_lddt >= 0.5 then 'medium' when mean_lddt < 0.5
                then 'hard' end as difficulty,
            case when neff < 10 then 'under 10' when neff < 100 then '10 to 99' when neff >= 100
                then '100 or more' end as msa_depth
        from facts
    )
from (unpivot group_labels on class, family, source, length, difficulty, msa_depth into name breakdown value subset)
order by all;
