"""The leaderboard measures, as SQL on DuckDB."""
