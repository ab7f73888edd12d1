"""Short names for projects."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePath


def project_names(paths: Iterable[str]) -> dict[str, str]:
    """By path, in order of name. A name is the folder's, with as many of its parents as tell it from the others."""
    names: dict[str, str] = {}
    unnamed, depth = set(paths), 1
    while unnamed:
        sharing = defaultdict(list)
        for path in unnamed:
            parts = PurePath(path).parts
            sharing["/".join(parts[-depth:]) if depth < len(parts) else path].append(path)
        names |= {sharers[0]: name for name, sharers in sharing.items() if len(sharers) == 1}
        unnamed, depth = unnamed - names.keys(), depth + 1
    return dict(sorted(names.items(), key=lambda pair: (pair[1].casefold(), pair[0])))
