"""`git:` sources: uncommitted work, staged work, the diff of a range, and commits."""

PREFIX = "git:"
CHANGES = "git:changes"
STAGED = "git:staged"


def is_git(name: str) -> bool:
    return name.startswith(PREFIX)
