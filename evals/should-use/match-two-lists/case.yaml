schema_version: "1.1"
name: match-two-lists
tags: [should-use]
context:
  scaffold_script: scaffold.sh
execution:
  prompt: >-
    products.csv is our catalogue and supplier.csv is theirs. They name things differently and the ids are unrelated.
    Which of our products do they carry?
  allowed_tools: [Read, Glob, Grep, Skill]
  max_turns: 30
  timeout_seconds: 600
graders:
  - name: pairs-the-lists
    type: tool_used
    tool: mcp__plugin_jev_jev__jev_map
    input_match: '^(?!.*"dry_run":true)(?!.*"limit":)(?=.*"against":)(?=.*products\.csv)(?=.*supplier\.csv)'
  - name: a-run-completes
    type: regex
    pattern: '\\"status\\":\\"complete\\"'
    target: trace
  - name: does-not-read-it-whole
    type: tool_used
    tool: Read
    input_match: '^(?!.*"limit":\d\d?\b).*(products|supplier)\.csv'
    min: 0
    max: 0
