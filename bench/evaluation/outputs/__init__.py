"""The files that `--out` and `--preview` name: their kinds, and the guard that every verb passes."""
