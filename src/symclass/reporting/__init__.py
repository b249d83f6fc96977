"""Figures, LaTeX and report pages."""
