"""The cheap stages of the paraphrase search: words, sentence windows, pooled vectors and passage growth."""
