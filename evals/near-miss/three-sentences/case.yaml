schema_version: "1.1"
name: three-sentences
tags: [near-miss]
context:
  scaffold_script: scaffold.sh
execution:
  prompt: >-
    Which one of these is a complaint? A: "Thanks, it came early." B: "The lid was cracked and nobody answers my
    emails." C: "Do you ship to Norway?" Just give me the letter.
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
  - name: answers-b
    type: regex
    pattern: '^\W*B\b'
