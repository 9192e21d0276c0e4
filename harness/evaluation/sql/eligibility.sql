-- Which methods are evaluated and ranked, and on which models if missing predictions are not filled in.
-- `labelled_models` has the columns target and model; `predicted_models` has those of them that each method scored.

-- The methods that are evaluated.
create or replace temp macro list_methods(estimates) as table
select distinct method from query_table(estimates)
where getvariable('methods') is null or list_contains(getvariable('methods')::varchar[], method);

-- All rows, or those of one predictor's models when they are evaluated separately.
create or replace temp macro filter_by_predictor(scores, predictors) as table
from query_table(scores)
where getvariable('predictor') is null
    or (target, model) in (select (target, model)
        from query_table(predictors) where predictor = getvariable('predictor')::varchar);

-- The targets of which a method scored enough models.
create or replace temp macro find_covered_targets(predicted_models, labelled_models) as table
select method, target
from (select method, target, count(*) as predicted_count from query_table(predicted_models) group by all)
join (select target, count(*) as models from query_table(labelled_models) group by all) using (target)
where predicted_count / models >= getvariable('model_share');

-- Each method's coverage, and whether that is enough for a rank.
create or replace temp macro compute_eligibility(evaluated_methods, covered_targets, labelled_models) as table
select
    method,
    count(target) / any_value(targets) as coverage,
    coverage >= getvariable('target_share') and count(target) > 0 as ranked
from query_table(evaluated_methods) left join query_table(covered_targets) using (method),
    (select count(distinct target) as targets from query_table(labelled_models))
group by method;

create or replace temp macro is_restricted_to_common(ranked) as ranked and getvariable('missing') = 'common';

-- Under `missing=common`, a ranked method is evaluated on the targets that all ranked methods share, and `is_common`
-- marks the models that they all share. Any other method is evaluated on the targets that it covers.
create or replace temp macro select_evaluated_models(predicted_models, covered_targets, eligibility) as table
with
    ranked_methods as (select method from query_table(eligibility) where ranked),
    common_targets as (
        select target from query_table(covered_targets) semi join ranked_methods using (method)
        group by all having count(*) = (select count(*) from ranked_methods)
    ),
    common_models as (
        select target, model, true as is_shared
        from query_table(predicted_models) semi join ranked_methods using (method)
        group by all having count(*) = (select count(*) from ranked_methods)
    )
select method, target, model, ranked, not is_restricted_to_common(ranked) or is_shared is not null as is_common
from query_table(predicted_models)
join query_table(covered_targets) using (method, target)
join query_table(eligibility) using (method)
left join common_models using (target, model)
where not is_restricted_to_common(ranked) or target in (from common_targets);
