"""What the reader brings, and the checks on it: code for a `Config`, or a network to `fit`."""
