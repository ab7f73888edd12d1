"""An evaluation is a run, plus labels, plus scoring."""
