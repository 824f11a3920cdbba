"""Genotypes, and the variants that they belong to."""
