"""Does the coding jobs through MCP on a real repository and a real log, under the API's latency and rate limits.

    uv run python -m bench.coding REPOSITORY 'CODE_GLOB' 'TEST_GLOB' LOG

The repository is cloned, and needs at least six commits. The simulator answers, so this measures cost and not accuracy.
"""

import argparse
import shutil
import subprocess

from bench.harness import REAL_LIMITS, heading, new_user, row, timed
from jev_plugin.jsontext import encode


def _noul(instructions):
    return {"type": "noul", "instructions": instructions}


_RULES = {
    "ignores_error": _noul("Do the added lines in `item` ignore an error?"),
    "debug_output": _noul("Do the added lines in `item` print debug output?"),
    "logs_secret": _noul("Do the added lines in `item` log a password or a token?"),
    "sleeps": _noul("Do the added lines in `item` sleep to wait for something?"),
    "skips_test": _noul("Do the added lines in `item` skip or disable a test?"),
}


def _jobs(code, tests):
    find = {"source": [code, f"!{tests}"], "unit": "function", "top": 15}
    log = {"source": "real.log", "questions": {"fails": _noul("Does `item` report a failed login?")}}
    return {
        "Find code by behaviour": find | {"questions": {"match": _noul("Does `item` retry a failed request?")}},
        "The same again, cached": find | {"questions": {"match": _noul("Does `item` retry a failed request?")}},
        "Check five commits against five rules": {"source": "git:HEAD~5..HEAD", "questions": _RULES},
        "Which tests cover the last commit?": {
            "source": tests,
            "unit": "function",
            "context_source": "git:HEAD",
            "questions": {"covers": _noul("Does the test in `item` exercise code that `context` changes?")},
        },
        "See a log's commonest events, in a dry run": {
            "source": "real.log",
            "unit": "event",
            "group": True,
            "dry_run": True,
        },
        "Judge the log, with `group`": log | {"unit": "event", "group": True, "cache": False},
        "Judge the log, line by line": log | {"cache": False},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("repository", "code_glob", "test_glob", "log"):
        parser.add_argument(name)
    given = parser.parse_args()
    heading("Job", "Items", "Calls", "Agent's characters", "Jev tokens", "Seconds")
    with new_user(*REAL_LIMITS) as user, user.server() as server:
        subprocess.run(["git", "clone", "-q", given.repository, user.project], check=True)
        shutil.copy(given.log, user.project / "real.log")
        for name, arguments in _jobs(given.code_glob, given.test_glob).items():
            before = user.billed()["input_tokens"]
            seconds, result = timed(lambda arguments=arguments: server.call("jev_map", **arguments))
            tokens = user.billed()["input_tokens"] - before
            row(name, result["counts"]["total"], 1, len(encode(arguments) + encode(result)), tokens, seconds)


if __name__ == "__main__":
    main()
