# @package _global_
# On each target, the place of each method by Pearson, among those that scored most of its models.
evaluate:
  queries:
    places: |
      select target, method, pearson, rank() over (partition by target order by pearson desc) as place,
          count(*) over (partition by target) as entrants
      from leaderboard_global_by_target where answered >= 0.8 order by target, place, method
    interface_places: |
      select target, method, pearson, rank() over (partition by target order by pearson desc) as place,
          count(*) over (partition by target) as entrants
      from leaderboard_interface_by_target where answered >= 0.8 order by target, place, method
