"""Lowering graphs to functional ATen, rewriting them, and running them."""
