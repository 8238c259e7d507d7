"""Random valid kernels, whose results every device must agree on bit for bit."""
