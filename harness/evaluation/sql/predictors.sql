-- Each labelled model, with the rank that its predictor gave it. Models that the predictor did not rank are tied.
-- A name gives a rank only where it holds a submission's model number: CASP's X_TS1 and T1104TS001_1, CAMEO's server12_1.
create or replace temp macro rank_models(models, labels) as table
select
    predictor,
    true_scores.*,
    rank() over (
        partition by target, predictor
        order by
            coalesce(
                rank,
                try_cast(regexp_extract(model, '(?:_TS|_AL|TS\d{3}_|^server\d+_)([1-9])(?:\D|$)', 1) as integer),
                try_cast(regexp_extract(file, '/model-(\d+)\.[\w.]+/', 1) as integer)
            ) nulls last,
            ranking_score desc nulls last
    ) as predictor_rank
from query_table(models) join query_table(labels) true_scores using (target, model)
where file is not null;

-- How well each kind of self-reported confidence agrees with the true score that it estimates.
create or replace temp macro evaluate_self_reported_confidence(models, labels, calibration) as table
with
    estimates as (
        unpivot (
            select predictor, target, model, columns(getvariable('confidence_columns'))
            from (
                select * exclude (plddt), calibration_values.plddt, closeness as error
                from query_table(models) left join query_table(calibration) calibration_values using (target, model)
            )
        ) on columns(* exclude (predictor, target, model)) into name confidence value estimate
    ),
    true_scores as (
        unpivot (select target, model, columns(getvariable('truth_columns')) from query_table(labels))
        on columns(* exclude (target, model)) into name truth value value
    ),
    estimate_pairs as (
        from estimates
        join (select unnest(getvariable('confidence_truths'), recursive := true)) using (confidence)
        join true_scores using (target, model, truth)
    ),
    flagged_pairs as (
        select *, estimate = max(estimate) over (partition by predictor, confidence, target) as is_top
        from estimate_pairs
    ),
    within_targets as (
        select predictor, confidence, avg(pearson) as pearson_within, avg(diff) as diff, avg(random_diff) as random_diff
        from (
            select
                predictor,
                confidence,
                correlation(estimate, value) as pearson,
                100 * (max(value) - avg(value) filter (is_top)) as diff,
                100 * (max(value) - avg(value)) as random_diff
            from flagged_pairs group by predictor, confidence, target having count(*) > 1
        )
        group by all
    ),
    across_targets as (
        select
            predictor,
            confidence,
            truth as against,
            count(distinct target) as targets,
            count(*) as models,
            correlation(estimate, value) as pearson,
            100 * avg(estimate - value) as bias,
            100 * avg(abs(estimate - value)) as loss
        from flagged_pairs group by predictor, confidence, truth
    )
from across_targets left join within_targets using (predictor, confidence) order by predictor, confidence;

-- The rows of `item_labels` of each predictor's models. `reference` identifies the native chains that a model was scored against.
create or replace temp macro join_item_labels(item_labels, models, labels, reference_selections) as table
select
    ranked.predictor,
    ranked.predictor_rank,
    ranked.lddt as model_lddt,
    selections.native,
    concat_ws(' ', selections.assembly, selections.chains) as reference,
    items.*
from query_table(item_labels) items
join rank_models(models, labels) ranked using (target, model)
join query_table(reference_selections) selections using (target, model)
order by target, model;

-- The DockQ of each interface of the targets whose molecules are not stored. Each interface is a type of its own.
-- A dimer's DockQ from a table of labels is that of its one interface.
create or replace temp macro list_untyped_interfaces(interface_labels, labels, native_chains, chains) as table
from (
    select target, model, interface as type, dockq from query_table(interface_labels)
    union all
    select target, model, '' as type, dockq
    from query_table(labels)
    semi join (select target from query_table(chains) group by all having count(*) = 2) using (target)
    anti join query_table(interface_labels) using (target, model)
)
anti join query_table(native_chains) using (target)
where dockq is not null;
