"""What a process keeps between requests: the terms, its connections, counts and threads."""
