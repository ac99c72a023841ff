"""What only naga's or Tint's reader of SPIR-V needs."""
