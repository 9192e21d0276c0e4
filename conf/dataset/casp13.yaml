_target_: harness.sources.casp.Casp
edition: 13
stage: 2 # 1 (20 models), 2 (150 models) or all server models
unit: targets # or domains
labels: auto # ours where the native is public, and otherwise official; or always one of those
submissions: true # enter the QA groups as methods
domains: null # a file of domain definitions, in place of the site's page
groups: null # a file of group numbers and names, in place of the site's page
target_list: null # CASP's list of targets as CSV, in place of the site's; it gives an assembly's copies
predictions: null # a folder of QA submissions, or a table of estimates
wide_scores: fold # or interface: what the methods in a wide table estimate
natives: null # a folder of your own natives, named after their targets, for those that are not public
bfactor: error
path: null # a copy on disk, in place of downloads
mirror: null # an address in place of the site's
checksums: {} # path on the site: sha256:...
refresh: false # download again
retries: 3
targets: null # a list or a file of names
note: '' # a sentence to print under every table
