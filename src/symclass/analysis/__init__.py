"""Tables in, tables out: retention, wins, ranks, the meta-learner and the recommender."""

# Per-run scores that take training. They are published beside the raw tables, so that a report
# can be rebuilt without training anything.
SCORE_TABLES = ("meta_scores.tsv", "recommendations.tsv")
