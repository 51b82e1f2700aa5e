"""Segmentation and tracking from colour and depth (Aksoy et al., section 3.2).

`view` says what stands on the table, `pieces` cuts that small, `matching` gives each piece to one of the
`things` known so far, and `objects` makes new things of the rest. `settings` imports nothing heavy.
"""
