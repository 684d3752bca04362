"""Replaying a past turn with its recorded tool results, and checks that are saved replays."""
