"""The background methods: they evolve several trees, and fit a head to the trees' outputs."""
