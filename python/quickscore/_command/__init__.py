"""The `quickscore` command."""
