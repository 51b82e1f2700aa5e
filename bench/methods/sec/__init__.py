"""Semantic event chains (Aksoy et al.): from contact graphs to recognised actions."""
