"""Planning and running every method on every dataset. `bench.leaderboard` is the function."""
