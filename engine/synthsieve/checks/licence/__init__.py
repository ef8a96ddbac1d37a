"""Whether the base data, the generator's terms and the intended use fit together."""
