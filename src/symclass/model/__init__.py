"""The saved model: how it predicts, its formats, and its exports. It imports no search."""
