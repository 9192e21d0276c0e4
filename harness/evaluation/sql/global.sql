-- Each model's true score, negated where lower is better. `model_id` counts from 0, by target and then by true score.
create or replace temp macro select_labelled_models(true_scores, predictors, estimates) as table
with
    candidates as (
        select target, model, columns(lambda name: name = getvariable('truth')) as truth
        from filter_by_predictor(true_scores, predictors)
    ),
    selected_models as (
        from candidates where getvariable('models') = 'labelled'
        union all
        from candidates semi join query_table(estimates) using (target, model) where getvariable('models') <> 'labelled'
    )
select *, (row_number() over (order by target, truth) - 1)::integer as model_id
from (
    select target, model, truth * getvariable('truth_sign') as truth
    from selected_models
    where isfinite(truth)
    qualify not getvariable('truth_is_fraction') or max(truth) over (partition by target) >= getvariable('least_best')
);

-- The estimates of labelled models, negated where lower is better. The variable `estimate_column` names their column.
-- `model` is the integer `model_id`, and `method_id` counts from 0 by name: both compare far faster than names.
create or replace temp macro select_predicted_scores(estimates, evaluated_methods, labelled_models) as table
select method, method_id, target, model_id as model, if(lower_is_better or estimates_an_error, -score, score) as score
from (select method, target, model,
    getvariable('estimate_column') = 'score' and list_contains(getvariable('error_scores'), stored.estimates) as estimates_an_error,
    columns(lambda name: name = getvariable('estimate_column')) as score
    from query_table(estimates) stored)
join (
    select method, (row_number() over (order by method) - 1)::integer as method_id,
        list_contains(getvariable('lower_is_better')::varchar[], lower(method)) as lower_is_better
    from query_table(evaluated_methods)
) using (method)
join query_table(labelled_models) using (target, model)
where isfinite(score);

-- Methods whose scores are not on a scale from 0 to 1, such as energies. A regression may overshoot it slightly.
create or replace temp macro find_unbounded_methods(predicted_models) as table
select method from query_table(predicted_models) group by all
having min(score) < -0.5 or max(score) > 1.5
    or list_contains(getvariable('unbounded')::varchar[] || getvariable('lower_is_better')::varchar[], lower(method));

-- The statistics of each target's true scores, in the order of `model_id`.
create or replace temp macro summarise_pools(labelled_models) as table
select
    target,
    max(truth) as best,
    avg(truth) as mean,
    if(min(truth) < max(truth), stddev_pop(truth), 'nan') as standard_deviation,
    quantile_cont(truth, 0.75) as upper_quartile,
    count(*) as size
from query_table(labelled_models) group by target order by target;
