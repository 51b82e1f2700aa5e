"""Semantic event chains (Aksoy et al.): the paper's steps, which `parser` and `method` join to `repairs`."""
