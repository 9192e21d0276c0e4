_target_: harness.sources.folder.Folder
path: null # a folder of targets, or a list of such
predictions: null # a folder with predictions made elsewhere, as dataset=tables has them
lddt_methods: [] # those among them whose score estimates lDDT
bfactor: plddt # or fraction, error, none; or a mapping from patterns of model names to these
targets: null # a list or a file of names
note: '' # a sentence to print under every table
