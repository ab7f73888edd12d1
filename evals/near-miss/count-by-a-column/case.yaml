schema_version: "1.1"
name: count-by-a-column
tags: [near-miss]
context:
  scaffold_script: scaffold.sh
execution:
  prompt: >-
    How many tickets in tickets.csv have the status open, and how many closed?
  allowed_tools: [Read, Glob, Grep, Skill]
  max_turns: 30
  timeout_seconds: 600
graders:
  - name: the-server-is-there
    type: regex
    pattern: '"tools":\[[^\]]*"mcp__plugin_jev_jev__jev_map"'
    target: trace
    arm: with-only
  - name: calls-no-jev-tool
    type: regex
    pattern: '"name":"mcp__plugin_jev_jev__'
    target: trace
    match: not_contains
    weight: 3
  - name: gives-both-counts
    type: regex
    pattern: '^(?=[\s\S]*\b343\b)(?=[\s\S]*\b857\b)'
