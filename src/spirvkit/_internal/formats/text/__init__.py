"""The assembly syntax of spirv-as and spirv-dis, to and from words. No IR is built on the way."""
