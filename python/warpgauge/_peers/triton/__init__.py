"""The operators in autotuned Triton."""
