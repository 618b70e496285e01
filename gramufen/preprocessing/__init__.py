"""From decoded input to a `Post`. It runs once for each post, in serving and in training."""
