"""The base of every search: programs, their evaluator, and CPU-independent arithmetic."""
