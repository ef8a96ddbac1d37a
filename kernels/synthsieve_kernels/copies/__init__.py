"""Finding copies: seeds, votes, extension, a safe bound, then the exact ratio."""
