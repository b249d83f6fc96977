"""FormulaClf's kernels: the values of terms, their gains, a softmax and the sweep operator."""
