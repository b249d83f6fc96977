"""Statistics of a study. Every function here takes tables and returns tables."""

# Computing these two tables means training models. They are published with a study's report, so
# that the report can be rebuilt without any training.
SCORE_TABLES = ("meta_scores.tsv", "recommendations.tsv")
