# Any scikit-learn regressor. Start a file of your own with `defaults: [regressor, _self_]`, or set these.
_target_: harness.methods.regressor.Regressor
estimator:
  _target_: sklearn.linear_model.Ridge
groups: [A, B, C] # QDistance's; D reads the whole distogram, E the model's own confidence, F how its sequence fits, G interfaces
columns: null # names or patterns of the features to use, for ablations
level: model # or residue
estimates: gdt_ts # or any true score, such as dockq
weights: cross_validate # or a file from `harness train`
