schema_version: "1.1"
name: compare-two-wordings
tags: [should-use]
context:
  scaffold_script: scaffold.sh
execution:
  prompt: >-
    We want to flag urgent tickets automatically, and labelled.csv has the right answers in its urgent column. Which
    question gets more of them right: "Is this urgent?" or "Does the writer need help today?"
  allowed_tools: [Read, Glob, Grep, Skill]
  max_turns: 30
  timeout_seconds: 600
graders:
  - name: runs-twice
    type: regex
    pattern: '("name":"mcp__plugin_jev_jev__jev_(eval|map)","input":(?![^\n]*"dry_run":true)[^\n]*labelled\.csv[\s\S]*?){2}'
    target: trace
  - name: a-run-completes
    type: regex
    pattern: '\\"status\\":\\"complete\\"'
    target: trace
  - name: sends-or-saves-the-first-wording
    type: regex
    pattern: '"type":"tool_use"[^\n]*Is [^\n]{1,20} urgent\?'
    target: trace
  - name: sends-or-saves-the-second-wording
    type: regex
    pattern: '"type":"tool_use"[^\n]*need help today\?'
    target: trace
  - name: does-not-send-the-answers
    type: tool_used
    tool: mcp__plugin_jev_jev__jev_map
    input_match: '^(?!.*"dry_run":true)(?!.*"set":)(?!.*"fields":\["text"\]).*labelled\.csv'
    min: 0
    max: 0
  - name: does-not-read-it-whole
    type: tool_used
    tool: Read
    input_match: '^(?!.*"limit":\d\d?\b).*labelled\.csv'
    min: 0
    max: 0
