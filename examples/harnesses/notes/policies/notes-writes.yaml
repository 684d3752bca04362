toolset: notes
tool: write_file
otherwise: ask
