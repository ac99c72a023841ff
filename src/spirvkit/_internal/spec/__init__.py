"""Facts from the SPIR-V specification: opcodes, operand grammar and the effects of each opcode."""
