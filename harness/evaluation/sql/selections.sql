-- Each method's order of the models, highest preference first: its selections if it has any, otherwise its scores.
create or replace temp macro list_model_preferences(selections, estimates) as table
select method, target, model, -rank::double as preference from query_table(selections)
union all
select method, target, model, if(list_contains(getvariable('lower_is_better')::varchar[], lower(method)), -score, score)
from query_table(estimates) anti join query_table(selections) using (method)
where isfinite(score);

-- One row for each method and target. Tied models count as the expected value of a random order, and all the models
-- without a preference tie for last. A missing selection therefore scores the same as a random one.
create or replace temp macro compute_selection_measures(preferences, evaluated_methods, labelled_models) as table
with
    submitted_preferences as materialized (
        from query_table(preferences) semi join query_table(evaluated_methods) using (method)
        semi join query_table(labelled_models) using (target, model)
    ),
    best_models as (
        select target, truth as best_truth, row_number() over (partition by target order by truth desc) as position
        from query_table(labelled_models) qualify position <= getvariable('selection_size')
    ),
    tie_groups as (
        select method, target, preference, count(*) as tie_size, avg(truth) as mean, var_pop(truth) as variance
        from (select distinct method from submitted_preferences) cross join query_table(labelled_models)
        left join submitted_preferences using (method, target, model)
        group by all
    ),
    tie_positions as (
        select *, sum(tie_size) over (partition by method, target order by preference desc nulls last) as last_position,
            sum(tie_size) over (partition by method, target) as pool_size
        from tie_groups
    )
select
    method,
    target,
    any_value(pool_size) as models,
    count(preference) / count(*) as answered,
    if(getvariable('truth_is_fraction'), 100, 1) * avg(best_truth - mean) as top5_diff,
    if(getvariable('truth_is_fraction'), 100, 1) * arg_min(best_truth - mean, position) as first_diff,
    sum((best_truth - mean) ** 2 + variance) as ranking_error
from tie_positions join best_models using (target)
where position > last_position - tie_size and position <= last_position
group by method, target
order by method, target;
