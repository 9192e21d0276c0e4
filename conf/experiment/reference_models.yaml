# @package _global_
# QDistance's Supplementary Figure S3: the reference models of equation 6 against the other models.
methods: [qdistance]
evaluate:
  queries:
    reference_models: |
      with per_model as (
          select method, target, model,
              100 - 100 * avg(abs(s_score(p.distance, 5) - s_score(t.distance, 5))) as ase,
              100 - 100 * avg(list_avg([abs(s_score(p.distance, d0) - s_score(t.distance, d0)) for d0 in [0.5, 1, 2, 4]]))
                  as ase_avg,
              defined(corr(s_score(p.distance, 3.8), s_score(t.distance, 3.8))) as pcc
          from residue_predictions p join residue_labels t using (target, model, residue)
          where p.distance is not null group by all
      )
      select method, if(is_reference, 'references', 'others') as models, count(*) as targets,
          avg(gdt_ts) as gdt_ts, avg(pcc) as pcc, avg(ase) as ase, avg(ase_avg) as ase_avg
      from (
          select method, target, is_reference, avg(gdt_ts) as gdt_ts, avg(pcc) as pcc, avg(ase) as ase,
              avg(ase_avg) as ase_avg
          from per_model join predictions using (method, target, model) join labels using (target, model)
          where is_reference is not null group by all
      )
      group by all order by all
