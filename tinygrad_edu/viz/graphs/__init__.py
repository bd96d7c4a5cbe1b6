"""The picture of the graph behind a Value."""
