-- The local measures of one method, from its residues and their `count_by_quality`.

-- The F1 of finding unreliable local regions, the runs of residues that deviate by more than `good_distance`.
create or replace temp macro compute_ulr_f1(evaluation_rows) as table
with
    flags as (
        select
            target_id,
            model_id,
            residue,
            distance > getvariable('good_distance')::float as is_unreliable,
            estimated_distance > getvariable('good_distance')::float as is_estimated_unreliable
        from query_table(evaluation_rows) where distance is not null and estimated_distance is not null
    ),
    -- A region starts or ends where the next flagged residue is more than two away: runs one residue apart merge.
    endpoints as (
        select
            *,
            coalesce(residue - lag(residue) over by_residue > 2, true) as is_first,
            coalesce(lead(residue) over by_residue - residue > 2, true) as is_last
        from (
            select target_id, model_id, residue, true as is_true from flags where is_unreliable
            union all
            select target_id, model_id, residue, false from flags where is_estimated_unreliable
        )
        window by_residue as (partition by model_id, is_true order by residue)
        qualify is_first or is_last
    ),
    regions as (
        select
            target_id,
            model_id,
            is_true,
            residue as first_residue,
            if(is_last, residue, lead(residue) over (partition by model_id, is_true order by residue)) as last_residue
        from endpoints
        qualify is_first and last_residue - first_residue + 1 >= getvariable('ulr_least_length')
    ),
    matches as (
        select a.target_id, a.is_true, a.model_id, a.first_residue, count(b.model_id) > 0 as is_matched
        from regions a left join regions b
            on a.model_id = b.model_id and a.is_true = (not b.is_true)
            and abs(a.first_residue - b.first_residue) <= getvariable('ulr_tolerance')
            and abs(a.last_residue - b.last_residue) <= getvariable('ulr_tolerance')
        group by all
    ),
    rates as (
        select
            target_id,
            coalesce(avg(is_matched::integer) filter (not is_true), 0) as precision,
            coalesce(avg(is_matched::integer) filter (is_true), 0) as recall
        from matches group by all
    )
select target_id, if(precision + recall > 0, 2 * precision * recall / (precision + recall), 0) as ulr_f1 from rates;

-- A row for each target, with the sums that the measures over models and residues need.
create or replace temp macro compute_local_measures(evaluation_rows, quality_counts, labelled_models) as table
with
    per_model as (
        select
            target_id,
            model_id,
            100 - 100 * avg(abs(s_score(estimated_distance, 5) - s_score(distance, 5))) as ase,
            100 - 100 * avg(abs(s_score(estimated_distance, 0.5) - s_score(distance, 0.5))) as ase_05,
            100 - 100 * avg(abs(s_score(estimated_distance, 1) - s_score(distance, 1))) as ase_1,
            100 - 100 * avg(abs(s_score(estimated_distance, 2) - s_score(distance, 2))) as ase_2,
            100 - 100 * avg(abs(s_score(estimated_distance, 4) - s_score(distance, 4))) as ase_4,
            correlation(quality, lddt) as pcc,
            avg(is_predicted::integer) as answered
        from query_table(evaluation_rows) group by all
    ),
    -- From the rank sum of the positives. Tied residues get the mean of their minimum and maximum rank.
    model_auc as (
        select
            model_id,
            count(*) as residue_count,
            count(*) filter (is_positive) as positives,
            (sum(min_rank) filter (is_positive) + round(sum(max_rank_fraction) filter (is_positive) * residue_count))
                / 2 as rank_sum,
            (rank_sum - positives * (positives + 1) / 2) / nullif(positives * (residue_count - positives), 0) as auc
        from (
            select model_id, is_positive, rank() over by_quality as min_rank,
                cume_dist() over by_quality as max_rank_fraction
            from query_table(evaluation_rows) where is_positive is not null
            window by_quality as (partition by model_id order by quality)
        )
        group by model_id
    ),
    model_means as (
        select
            target_id,
            count(*) as models,
            avg(answered) as answered,
            avg(ase) as ase,
            avg((ase_05 + ase_1 + ase_2 + ase_4) / 4) as ase_avg,
            avg(ase_05) as ase_05,
            avg(ase_1) as ase_1,
            avg(ase_2) as ase_2,
            avg(ase_4) as ase_4,
            avg(auc) as auc_m,
            count(auc) as auc_m_models,
            avg(pcc) as pcc_m,
            count(pcc) as pcc_m_models
        from per_model left join model_auc using (model_id) group by all
    ),
    target_auc as (
        select target_id, sum(positives * (cumulative_negatives - negatives / 2))
            / nullif(sum(positives) * sum(negatives), 0) as auc_t
        from (
            select *,
                sum(negatives) over (partition by target_id order by quality rows unbounded preceding)
                    as cumulative_negatives
            from query_table(quality_counts)
        )
        group by all
    ),
    residue_statistics as (
        select
            target_id,
            correlation(
                if(getvariable('pcc_on') = 'distance', estimated_distance, s_score(estimated_distance, 3.8)),
                if(getvariable('pcc_on') = 'distance', distance, s_score(distance, 3.8))
            ) as pcc,
            correlation(quality, lddt) as pcc_t,
            regr_count(lddt, quality) as residues,
            regr_avgx(lddt, quality) as mean_x,
            regr_avgy(lddt, quality) as mean_y,
            regr_sxx(lddt, quality) as sxx,
            regr_syy(lddt, quality) as syy,
            regr_sxy(lddt, quality) as sxy
        from query_table(evaluation_rows) group by all
    )
select getvariable('method') as method, * exclude (target_id)
from (select distinct target_id, target from query_table(labelled_models))
join model_means using (target_id)
join residue_statistics using (target_id)
left join target_auc using (target_id)
left join compute_ulr_f1(evaluation_rows) using (target_id)
order by target;

-- The areas under the ROC and precision-recall curves, over all residues.
create or replace temp macro compute_pooled_areas(quality_counts) as table
with
    totals as (
        select quality, sum(positives) as positives, sum(negatives) as negatives from query_table(quality_counts)
        group by all
    ),
    cumulative_counts as (
        select *, sum(positives) over by_quality as cumulative_positives,
            sum(negatives) over by_quality as cumulative_negatives
        from totals window by_quality as (order by quality desc rows unbounded preceding)
    )
select
    sum(negatives * (cumulative_positives - positives / 2)) / nullif(sum(positives) * sum(negatives), 0) as auc_r,
    if(auc_r is null, null,
        sum(positives * cumulative_positives / (cumulative_positives + cumulative_negatives))
            / sum(positives)) as pr_area
from cumulative_counts;

-- Positive and negative residues by target, in 200 bins of quality that hold about as many residues each. They give
-- the ROC curve and the confidence intervals of the pooled measures.
create or replace temp macro compute_quality_histogram(quality_counts, labelled_models) as table
with
    totals as (select quality, sum(positives + negatives) as residues from query_table(quality_counts) group by all),
    bins as (
        select
            quality,
            floor(200 * (sum(residues) over (order by quality rows unbounded preceding) - residues)
                / sum(residues) over ())::integer as bin
        from totals
    )
select target, bin, positives as goods, negatives as bads
from (select target_id, bin, sum(positives) as positives, sum(negatives) as negatives
    from query_table(quality_counts) join bins using (quality) group by all)
join (select distinct target_id, target from query_table(labelled_models)) using (target_id);
