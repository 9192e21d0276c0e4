# @package _global_
methods: []
dataset:
  _target_: harness.sources.proteinnet.ProteinNet
  edition: null # 7 to 12, to download
  split: null # of an archive or folder: testing (the default), validation, training or all
  thinning: 30
  predictions: null # a folder of one predictor's files, a folder of such folders, or {name: folder}
  path: null # a copy on disk, in place of downloads
  mirror: null # an address in place of the site's
  checksums: {} # path on the site: sha256:...
  refresh: false # download again
  retries: 3
  targets: null # a list or a file of names
  note: '' # a sentence to print under every table
