"""Our repairs for the faults of real trackers. Each has a switch, and `sec-paper` turns all off."""
