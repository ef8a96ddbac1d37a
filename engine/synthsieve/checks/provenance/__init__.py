"""Whether each record says which generator made it and how, and whether that generator may still be used."""
