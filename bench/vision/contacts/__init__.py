"""Contact graphs from labelled points and label maps. `settings` imports nothing heavy."""
