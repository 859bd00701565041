# No logger: results are written to output_dir alone.
