"""What the four benchmark programs share. Made-up prose, planting and the process meter are the engine's own."""
