"""How FormulaClf chooses its terms: the model, the search over it, and the smaller models."""
