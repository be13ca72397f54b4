"""Element-wise formulas."""
