_target_: harness.pretrained.distances.Distances
fold: auto # make reference models from the distogram: where a method needs them, true or false
references: 5
replace_given: false # predict even for a target that comes with distances
database: null # an HH-suite database, to search for targets that come with no alignment
targets: null # patterns such as 'T09*': predict distances only for these targets
