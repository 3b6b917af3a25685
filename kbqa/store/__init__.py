"""The graph as a model keeps it: memory-mapped indexes, and the changes made since the build."""
