"""The time of day. Everything that ages reads it here, so a test can move it."""

from time import gmtime, localtime, mktime, strftime, time

HOUR_MS = 3_600_000
DAY_MS = 24 * HOUR_MS


def now_ms() -> int:
    return int(time() * 1000)


def local_day(ts: float) -> str:
    return strftime("%Y-%m-%d", localtime(max(0, ts) / 1000))


def local_midnight(ts: int) -> int:
    """The start of the local day that `ts` is in."""
    year, month, day = localtime(ts / 1000)[:3]
    return int(mktime((year, month, day, 0, 0, 0, 0, 0, -1))) * 1000


def iso_time(ts: int) -> str:
    return f"{strftime('%Y-%m-%dT%H:%M:%S', gmtime(ts // 1000))}.{ts % 1000:03}Z"
