"""What a run leaves behind: its folder, its provenance and its checkpoints."""
