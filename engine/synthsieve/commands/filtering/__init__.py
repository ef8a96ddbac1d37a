"""Write a scanned corpus back, split by what became of each record, with a datasheet."""
