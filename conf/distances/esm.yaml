defaults: [given, _self_]
_target_: harness.pretrained.distances.Esm
model: facebook/esm2_t33_650M_UR50D # a name on Hugging Face, or a folder
head: null # the one that ships for the model
device: auto # or cpu, cuda, cuda:1, mps
