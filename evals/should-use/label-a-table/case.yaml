schema_version: "1.1"
name: label-a-table
tags: [should-use]
context:
  scaffold_script: scaffold.sh
execution:
  prompt: >-
    Go through tickets.csv and mark each ticket as billing, shipping or technical. Put the result in sorted.csv.
  allowed_tools: [Read, Glob, Grep, Skill]
  max_turns: 30
  timeout_seconds: 600
graders:
  - name: maps-every-row-with-a-choice
    type: tool_used
    tool: mcp__plugin_jev_jev__jev_map
    input_match: '^(?!.*"dry_run":true)(?!.*"limit":)(?=.*tickets\.csv)(?=.*("choice"|"set":))'
  - name: a-run-completes
    type: regex
    pattern: '\\"status\\":\\"complete\\"'
    target: trace
  - name: the-file-has-the-labels
    type: regex
    pattern: '^1200,.*\b(billing|shipping|technical)\b'
    flags: im
    target: {source: file, path: sorted.csv}
  - name: does-not-read-it-whole
    type: tool_used
    tool: Read
    input_match: '^(?!.*"limit":\d\d?\b).*tickets\.csv'
    min: 0
    max: 0
