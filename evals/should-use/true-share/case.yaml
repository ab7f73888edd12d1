schema_version: "1.1"
name: true-share
tags: [should-use]
context:
  scaffold_script: scaffold.sh
execution:
  prompt: >-
    What share of the tickets in tickets.csv really ask for money back? It goes in a report, so I need a figure that I
    can defend, with a margin of error. Do any spot checks yourself.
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
  - name: gets-an-estimate-from-an-audit
    type: regex
    pattern: '\\"estimate\\":\{[^\n]*?\\"shares\\":\{\\"'
    target: trace
  - name: does-not-read-it-whole
    type: tool_used
    tool: Read
    input_match: '^(?!.*"limit":\d\d?\b).*tickets\.csv'
    min: 0
    max: 0
