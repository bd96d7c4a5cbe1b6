"""The primitives. They know nothing of graphs: on plain data they simply compute."""
