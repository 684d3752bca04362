kind: mcp_stdio
command: npx
args:
  - --yes
  - "@modelcontextprotocol/server-filesystem@2026.8.31"
  - ${{ params.folder }}
safe_to_repeat: [list_directory, read_text_file]
