"""The spelling of WGSL: names, literals and expressions."""
