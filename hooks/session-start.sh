#!/bin/sh
# Says nothing when all is well, and one line to the user when it is not. It never fails the session.

say() {
  printf '{"systemMessage": "jev: %s"}\n' "$1"
  exit 0
}

command -v uv >/dev/null 2>&1 ||
  say "uv is not on the PATH, so the server cannot start. Install it (pip install uv), then run /mcp reconnect plugin:jev:jev."

for jev in "$CLAUDE_PLUGIN_DATA/venv/bin/jev" "$CLAUDE_PLUGIN_DATA/venv/Scripts/jev.exe"; do
  if [ -x "$jev" ]; then
    "$jev" session-start 2>/dev/null
    exit 0
  fi
done

# On the first launch the server is still installing, so this can only see that nothing at all is set up.
[ -n "$CLAUDE_PLUGIN_OPTION_API_KEY$TYPESAFE_API_KEY$TYPESAFE_API_KEY_FILE$TYPESAFE_BASE_URL$TYPESAFE_API_URL$JEV_PROVIDER" ] ||
  [ -f "${JEV_HOME:-$HOME/.jev}/.env" ] ||
  [ -f "${JEV_BRIDGE_HOME:-$HOME/.jev-bridge}/.env" ] ||
  say "No API key yet. Run /plugin configure jev@jev, or /jev:setup for the other ways."
