"""The same results, sooner: stacks, CUDA graphs, precision and memory. Safe to skip."""
