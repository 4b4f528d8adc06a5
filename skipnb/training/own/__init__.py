"""What the reader brings: code for a `Config`, or a network to `fit`."""
