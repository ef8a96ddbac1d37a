"""The array stages as torch operations, which run on any torch device, and their fused Triton forms."""
