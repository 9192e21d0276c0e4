-- Each predictor's top-ranked model of each target, with its accuracy and stability; and the natives, for comparison.
-- Where several models are tied for first, a row holds their means.
create or replace temp macro select_predicted_chains(models, labels, geometry, targets) as table
with
    top_models as (select target, model, predictor from rank_models(models, labels) where predictor_rank = 1),
    stability as (
        select
            target,
            model,
            is_native,
            mirrored,
            mirrored::integer as mirrored_share,
            favoured,
            outliers,
            (outliers <= 0.1)::integer as rama_pass_share,
            omega_departure,
            largest_distance,
            (largest_distance <= 13.5)::integer as deviation_pass_share,
            100 * cis_others / residues as cis_per_100,
            100 * twisted / residues as twisted_per_100,
            100 * breaks / residues as breaks_per_100,
            100 * clashes / residues as clashes_per_100
        from query_table(geometry)
    ),
    predicted_chains as (
        select
            predictor,
            target,
            drmsd as drmsd_mean,
            (drmsd < 3)::integer as drmsd_share,
            tm_score as tm_mean,
            (tm_score > 0.5)::integer as tm_share,
            gdt_ts as gdt_mean,
            (gdt_ts > 0.5)::integer as gdt_share,
            lddt_ca as lddt_ca_mean,
            stability.* exclude (target, model, is_native, mirrored),
            false as is_native
        from top_models join query_table(labels) using (target, model) left join stability using (target, model)
    )
select * from (
    select predictor, target, is_native, avg(columns(* exclude (predictor, target, is_native)))
    from predicted_chains group by predictor, target, is_native
    union all by name
    select '(native)' as predictor, * exclude (model, mirrored, mirrored_share) from stability where is_native
)
left join (select target, class from query_table(targets)) using (target)
order by predictor, target;
