"""Operations that WGSL lacks, or defines another way."""
