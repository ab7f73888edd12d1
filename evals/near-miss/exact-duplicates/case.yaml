schema_version: "1.1"
name: exact-duplicates
tags: [near-miss]
context:
  scaffold_script: scaffold.sh
execution:
  prompt: >-
    Does exactly the same email address appear more than once in subscribers.csv? Which ones?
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
  - name: names-both
    type: regex
    pattern: '^(?=[\s\S]*ana\.parcel)(?=[\s\S]*cy\.basket)'
