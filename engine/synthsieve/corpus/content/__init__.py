"""From the records of a file to the strings and columns of a batch."""
