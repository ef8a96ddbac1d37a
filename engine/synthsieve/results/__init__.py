"""What a run folder holds, for those who write it and those who read it."""
