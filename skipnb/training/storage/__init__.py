"""How runs are named, and how records, weights and checkpoints lie on disk."""
