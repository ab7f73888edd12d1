schema_version: "1.1"
name: check-changes-against-rules
tags: [should-use]
context:
  scaffold_script: scaffold.sh
execution:
  prompt: >-
    I have touched a lot of files and not committed yet. Do any of my changes break what RULES.md says?
  allowed_tools: [Read, Glob, Grep, Skill]
  max_turns: 30
  timeout_seconds: 600
graders:
  - name: maps-the-changes
    type: tool_used
    tool: mcp__plugin_jev_jev__jev_map
    input_match: '^(?!.*"dry_run":true)(?!.*"limit":)(?=.*"source":\[?"git:)'
  - name: a-run-completes
    type: regex
    pattern: '\\"status\\":\\"complete\\"'
    target: trace
  - name: reads-few-source-files
    type: tool_used
    tool: Read
    input_match: '\.py"'
    min: 0
    max: 8
