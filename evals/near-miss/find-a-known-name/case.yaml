schema_version: "1.1"
name: find-a-known-name
tags: [near-miss]
context:
  scaffold_script: scaffold.sh
execution:
  prompt: >-
    Where in shop/ is archive_vendor_basket defined?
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
  - name: names-the-file
    type: regex
    pattern: 'vendor_basket\.py'
