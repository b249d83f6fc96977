"""What is amiss with some of PMLB's datasets."""

# Names with the same rows, or the same shape and source. The paper counts each.
DUPLICATES = (
    ("breast_cancer_wisconsin", "wdbc"),
    ("buggyCrx", "credit_a", "crx"),
    ("chess", "kr_vs_kp"),
    ("cleve", "heart_c"),
    ("cleveland", "heart_statlog"),
    ("cmc", "contraceptive"),
    ("colic", "horse_colic"),
    ("credit_g", "german"),
    ("diabetes", "pima"),
    ("glass", "prnn_fglass"),
    ("heart_h", "hungarian"),
    ("house_votes_84", "vote"),
)
# Each has a column that names the case, or follows from the label, and so gives the label away.
LEAKS = {
    "analcatdata_creditscore": "Monthly.credit.card.exp",
    "clean1": "molecule_name",
    "clean2": "molecule_name",
    "collins": "Counter",
    "irish": "Educational_level",
}
