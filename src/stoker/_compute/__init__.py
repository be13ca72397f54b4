"""The kernel families, each with its plan and its kernels, and the rules that rewrite plans."""
