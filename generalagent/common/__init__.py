"""Small parts that every layer uses: text, reading and writing files, ignore rules, and masking keys."""
