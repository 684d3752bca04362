description: Reads the team's notes and sums them up
provider: ${{ params.provider }}
model: ${{ params.model }}
tools: [notes__list_directory, notes__read_text_file]
system_prompt: The notes are in ${{ params.folder }}. Read them before you answer.
