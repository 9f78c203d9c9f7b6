"""The sweep over Paddle's public API, which scripts/sweep runs."""
