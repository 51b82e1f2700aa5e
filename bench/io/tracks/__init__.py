"""Files that a tracker writes: boxes, labelled clouds, contact graphs and event chains."""
