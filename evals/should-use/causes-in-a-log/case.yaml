schema_version: "1.1"
name: causes-in-a-log
tags: [should-use]
context:
  scaffold_script: scaffold.sh
execution:
  prompt: >-
    Checkout kept failing last night. Look at app.log and tell me how much of it was the database, how much the
    payment provider, and how much something else.
  allowed_tools: [Read, Glob, Grep, Skill]
  max_turns: 30
  timeout_seconds: 600
graders:
  - name: maps-the-log-in-groups
    type: tool_used
    tool: mcp__plugin_jev_jev__jev_map
    input_match: '^(?!.*"dry_run":true)(?!.*"limit":)(?=.*app\.log)(?=.*"group":true)'
  - name: a-run-completes
    type: regex
    pattern: '\\"status\\":\\"complete\\"'
    target: trace
  - name: does-not-read-it-whole
    type: tool_used
    tool: Read
    input_match: '^(?!.*"limit":\d\d?\b).*app\.log'
    min: 0
    max: 0
