"""One request's way through the gate. `pipeline.serve` tells it from start to end."""
