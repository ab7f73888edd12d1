"""The fixed choices of the tools and the command line. They are here so that listing them imports no job."""

UNITS = ("auto", "row", "file", "line", "chunk", "hunk")
LAYOUTS = ("auto", "single", "packed")
VERDICTS = ("correct", "partial", "incorrect")
GATES = ("accepted", "rejected", "review")
UNJUDGED = ("failed", "skipped")
RESULT_FILTERS = ("uncertain", *GATES, "reviewed", "unreviewed", "corrected", *UNJUDGED)
RESULT_ORDERS = ("top", "bottom", "uncertain", "input", "audit")
HISTORY_FILTERS = (
    "all",
    "live",
    "cached",
    "errors",
    "uncertain",
    "slow",
    "unreviewed",
    "reviewed",
    *VERDICTS,
    "runs",
    "evals",
)
