"""The parts of the public builder. Import them from `spirvkit.build`."""
