"""Races of the manual's recipes against their reference libraries."""
