"""Other libraries, each behind the same two calls: train and rank."""
