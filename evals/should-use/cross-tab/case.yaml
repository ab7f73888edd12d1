schema_version: "1.1"
name: cross-tab
tags: [should-use]
context:
  scaffold_script: scaffold.sh
execution:
  prompt: >-
    For each product in tickets.csv, how many of the customers sound like they need help today, and how many can wait?
    A small table is fine.
  allowed_tools: [Read, Glob, Grep, Skill]
  max_turns: 30
  timeout_seconds: 600
graders:
  - name: maps-every-row
    type: tool_used
    tool: mcp__plugin_jev_jev__jev_map
    input_match: '^(?!.*"dry_run":true)(?!.*"limit":)(?=.*tickets\.csv)'
  - name: a-run-completes
    type: regex
    pattern: '\\"status\\":\\"complete\\"'
    target: trace
  - name: groups-by-product
    type: tool_used
    tool: mcp__plugin_jev_jev__jev_results
    input_match: '"by":(\[[^\]]*)?"product"'
  - name: does-not-read-it-whole
    type: tool_used
    tool: Read
    input_match: '^(?!.*"limit":\d\d?\b).*tickets\.csv'
    min: 0
    max: 0
