"""Keeping indices and texel coordinates within their bounds."""
