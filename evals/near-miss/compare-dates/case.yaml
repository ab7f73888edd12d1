schema_version: "1.1"
name: compare-dates
tags: [near-miss]
context:
  scaffold_script: scaffold.sh
execution:
  prompt: >-
    Which deliveries in deliveries.csv arrived after their due date?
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
  - name: names-the-late-ones
    type: regex
    pattern: '^(?=[\s\S]*D-07)(?=[\s\S]*D-23)(?=[\s\S]*D-31)'
