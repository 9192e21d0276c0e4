_target_: harness.sources.cameo.Cameo
category: auto # what dataset.path holds: complexes, or the ended quality_estimation or modeling
period: 1-month # 1-week, 1-month, 3-months, 6-months or 1-year
first_week: null # a date such as 2020-06-20
last_week: null
bfactor: auto # of the models
server_units: {} # such as {server8: fraction}, over datasets/cameo.yaml
path: null # a copy on disk, in place of downloads
mirror: null # an address in place of the site's
checksums: {} # path on the site: sha256:...
refresh: false # download again
retries: 3
targets: null # a list or a file of names
note: '' # a sentence to print under every table
