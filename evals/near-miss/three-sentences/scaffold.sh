#!/bin/sh
exec python3 "$(dirname "$0")/../../workspace.py"
