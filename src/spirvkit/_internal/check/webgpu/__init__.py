"""What WebGPU lacks, as questions about a module. Nothing here changes it."""
