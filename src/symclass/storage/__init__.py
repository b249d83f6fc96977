"""How results are stored: records, the raw tables of a study, and the published archive."""
