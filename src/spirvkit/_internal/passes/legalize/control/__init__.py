"""The structurizer: any control-flow graph to structured control flow."""
