"""Speed, memory and recall on this machine."""
