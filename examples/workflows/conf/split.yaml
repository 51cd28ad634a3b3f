chunk_size: 50
