"""A person's decisions: the queue of a run, its CSV, and what the filled-in file means for each record."""
