"""The same training, sooner: stacks, CUDA graphs, precision and memory. Safe to skip."""
