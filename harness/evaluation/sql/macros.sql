-- Custom queries can call these macros, so their names are public.

-- NULL in place of NaN or infinity. In DuckDB, NaN propagates through a mean and is greater than every other number.
create or replace temp macro defined(value) as case when isfinite(value) then value end;

create or replace temp macro s_score(distance, d0) as 1 / (1 + (distance::double / d0) * (distance::double / d0));

-- A mean that equals the values if they are all equal, and does not depend on the order of summation.
create or replace temp macro exact_mean(value) as greatest(least(round(avg(value), 12), max(value)), min(value));

-- Pearson's r. Where the truth varies and the estimate does not it is 0, except under `missing=common`.
create or replace temp macro correlation(estimate, truth) as case
    when min(estimate) filter (truth is not null) < max(estimate) filter (truth is not null) and min(truth) < max(truth)
        then defined(corr(estimate, truth))
    when count(estimate) > 0 and min(truth) < max(truth) and getvariable('missing') <> 'common' then 0
end;
