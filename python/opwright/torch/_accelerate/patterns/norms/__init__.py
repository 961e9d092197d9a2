"""What the patterns of all norms share. This folder has no pattern.

A pattern finds the norm itself, and describes it as a `call.Call`. `steps` and `borders` then let
that take in what follows it, `sums` what comes before, and `fusion` puts it into the graph.
"""
