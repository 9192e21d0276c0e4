_target_: harness.methods.consensus.Consensus
score: auto # gdt_ts for one chain, and tm_score for an assembly
