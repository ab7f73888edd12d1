"""The stage that all readers share: it selects what is sent, masks it, and splits what is too large."""
