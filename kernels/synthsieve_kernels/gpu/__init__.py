"""The array stages as torch operations, which run on any torch device, and their fused Triton forms.

Triton launches on the current device, which the caller must have set.
"""
