import argparse
import os
import platform

from bench import bulk, calls, findings, interfaces, release, reports, wide
from bench.peers import install_peers

SUITES = {
    "calls": calls.run,
    "bulk": bulk.run,
    "reports": reports.run,
    "findings": findings.run,
    "interfaces": interfaces.run,
    "wide": wide.run,
    "release": release.run,
}

parser = argparse.ArgumentParser(prog="python -m bench", description="Prints each suite as a Markdown table.")
parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)}; default: all")
parser.add_argument("--no-peers", action="store_true", help="do not install or run the other tools")
flags = parser.parse_args()
if unknown := set(flags.suites) - set(SUITES):
    parser.error(f"no suite is called {', '.join(unknown)}")

print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
peers = [] if flags.no_peers else install_peers()
for name in flags.suites or SUITES:
    print(f"\n## {name}")
    SUITES[name](peers)
