"""What a map makes of a file, through the Python API."""

from jev_plugin import Jev
from tests.support.samples import REFUND


def mapped(project, name, data, **options):
    """Writes the file, and returns its run."""
    (project / name.partition("#")[0]).write_bytes(data if isinstance(data, bytes) else data.encode())
    with Jev() as jev:
        return jev.map(name, {"q": REFUND}, **options)


def values(run):
    """Those of the items that were judged."""
    return [item.value for item in run if item.status == "judged"]


def items_sent(api):
    return [body["state"]["item"] for _, body in api.received]
