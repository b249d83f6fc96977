"""The compiled kernels of FormulaClf and PointsClf."""
