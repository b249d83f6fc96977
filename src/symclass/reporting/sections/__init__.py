"""The sections of a study's report: its sentences, and which tables and figures go with them."""
