-- Models and targets get integer ids, which join and sort far faster than names.
create or replace temp macro index_models(true_scores, predictors) as table
select
    *,
    (row_number() over (order by target, model))::integer as model_id,
    (dense_rank() over (order by target))::integer as target_id
from (
    select target, model, count(*) as residues from filter_by_predictor(true_scores, predictors)
    where isfinite(distance) or isfinite(lddt)
    group by all
);

create or replace temp macro select_labelled_residues(true_scores, labelled_models) as table
select target_id, model_id, residue, defined(distance) as distance, defined(lddt) as lddt
from query_table(true_scores) join query_table(labelled_models) using (target, model)
where isfinite(distance) or isfinite(lddt);

-- The macros below are for one method at a time, which the variable `method` names.

create or replace temp macro select_estimated_residues(estimates, labelled_models) as table
select model_id, residue, defined(distance) as estimated_distance, defined(lddt) as estimated_lddt
from query_table(estimates) join query_table(labelled_models) using (target, model)
where method = getvariable('method') and (isfinite(distance) or isfinite(lddt));

create or replace temp macro find_missing_residues(true_residues, estimates, labelled_models) as table
select model_id, residue from query_table(true_residues)
anti join select_estimated_residues(estimates, labelled_models) using (model_id, residue);

-- The models for which the method estimated at least `residue_share` of the residues.
create or replace temp macro find_predicted_models(labelled_models, missing_residues) as table
select getvariable('method') as method, target, model, model_id
from query_table(labelled_models)
left join (select model_id, count(*) as missing_count from query_table(missing_residues) group by all) using (model_id)
where (residues - coalesce(missing_count, 0)) / residues >= getvariable('residue_share')
    and coalesce(missing_count, 0) < residues;

-- The residues that the method skipped in those models.
create or replace temp macro find_skipped_residues(labelled_models, missing_residues) as table
select getvariable('method') as method, model_id, residue
from query_table(missing_residues) semi join find_predicted_models(labelled_models, missing_residues) using (model_id);

-- The residues that a ranked method skipped, which `missing=common` excludes for all ranked methods.
create or replace temp macro find_excluded_residues(skipped_residues, eligibility) as table
select distinct model_id, residue from query_table(skipped_residues)
semi join (from query_table(eligibility) where ranked) using (method);

-- An estimate as a quality that rises with lDDT.
create or replace temp macro compute_quality(distance, lddt) as
if(getvariable('residue_truth') = 'lddt', coalesce(lddt, s_score(distance, 3.8)),
    coalesce(s_score(distance, 3.8), lddt));

-- Every labelled residue, with its estimate if there is one.
create or replace temp macro join_residue_estimates(true_residues, estimates, labelled_models) as table
select
    target_id,
    model_id,
    residue,
    distance,
    lddt,
    estimated_distance,
    estimated_lddt,
    compute_quality(estimated_distance, estimated_lddt) as quality,
    quality is not null as is_predicted,
    -- Both sides in single precision, as stored: 0.7 is below itself when only one is.
    if(
        getvariable('residue_truth') = 'lddt',
        lddt >= getvariable('good_lddt')::float,
        distance <= getvariable('good_distance')::float
    ) as is_positive
from query_table(true_residues)
left join select_estimated_residues(estimates, labelled_models) using (model_id, residue);

create or replace temp macro has_missing_estimates(residue_estimates) as table
select count(quality) < count(*) or count(estimated_distance) between 1 and count(*) - 1
from query_table(residue_estimates);

-- A missing estimate is the method's mean over the model; failing that, over the target; failing that, over all.
create or replace temp macro fill_missing_residues(residue_estimates) as table
with
    means as materialized (
        select
            target_id,
            model_id,
            exact_mean(estimated_distance)::float as mean_distance,
            exact_mean(estimated_lddt)::float as mean_lddt
        from query_table(residue_estimates) group by rollup (target_id, model_id)
    ),
    fill_values as (
        select
            model.model_id,
            coalesce(model.mean_distance, target.mean_distance, overall.mean_distance) as fill_distance,
            -- The quality follows whichever kind of estimate the nearest level has.
            coalesce(
                compute_quality(model.mean_distance, model.mean_lddt),
                compute_quality(target.mean_distance, target.mean_lddt),
                compute_quality(overall.mean_distance, overall.mean_lddt)
            ) as fill_quality
        from (from means where model_id is not null) model
        join (from means where model_id is null) target using (target_id)
        cross join (from means where target_id is null) overall
    )
select * exclude (fill_distance, fill_quality) replace (
    coalesce(estimated_distance, fill_distance) as estimated_distance, coalesce(quality, fill_quality) as quality
)
from query_table(residue_estimates) join fill_values using (model_id) where fill_quality is not null;

-- Only the submitted estimates, restricted to the residues that the method is evaluated on.
create or replace temp macro select_evaluated_residues(
    true_residues, estimates, labelled_models, evaluated_models, eligibility, excluded_residues
) as table
from join_residue_estimates(true_residues, estimates, labelled_models)
semi join (
    select model_id from query_table(evaluated_models) join query_table(labelled_models) using (target, model)
    where method = getvariable('method') and is_common
) using (model_id)
anti join (
    from query_table(excluded_residues)
    where (select is_restricted_to_common(ranked) from query_table(eligibility) where method = getvariable('method'))
) using (model_id, residue)
where is_predicted;

-- Positive (good) and negative residues by target and quality. Grouping equal qualities lets a tie count as half.
create or replace temp macro count_by_quality(evaluation_rows) as table
select target_id, quality, sum(is_positive::integer)::double as positives,
    sum((not is_positive)::integer)::double as negatives
from query_table(evaluation_rows) where is_positive is not null group by all;

-- Interface residues in the shape of the other residue tables. Each is numbered among its model's labelled ones.
create or replace temp macro index_sites(true_scores) as table
select *, (row_number() over (partition by target, model order by site))::integer as residue, null::float as distance
from query_table(true_scores);

create or replace temp macro select_estimated_sites(estimates, indexed_sites) as table
select method, target, model, residue, distance, confidence as lddt
from query_table(estimates) join query_table(indexed_sites) using (target, model, site);
