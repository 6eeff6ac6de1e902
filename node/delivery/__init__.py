"""Everything that the node asks of its destinations: storage, commitment, echoes, queries and retrieval."""
