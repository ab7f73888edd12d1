schema_version: "1.1"
name: find-code-by-behaviour
tags: [should-use]
context:
  scaffold_script: scaffold.sh
execution:
  prompt: >-
    Somewhere in shop/ we try an operation again when it fails. I don't know what those functions are called, and I
    doubt they say so. Find them all.
  allowed_tools: [Read, Glob, Grep, Skill]
  max_turns: 30
  timeout_seconds: 600
graders:
  - name: maps-the-functions
    type: tool_used
    tool: mcp__plugin_jev_jev__jev_map
    input_match: '^(?!.*"dry_run":true)(?!.*"limit":)(?=.*"unit":"function")'
  - name: a-run-completes
    type: regex
    pattern: '\\"status\\":\\"complete\\"'
    target: trace
  - name: reads-few-source-files
    type: tool_used
    tool: Read
    input_match: '\.py"'
    min: 0
    max: 5
