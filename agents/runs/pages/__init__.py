"""The pages of runs and the inbox, and the transcript that other pages embed."""
