"""The simulator behind the tabletop datasets.

A `script` says who does what and when. `staging` acts it out as moving `solids`, and every stream
is then measured on those: `render` and `sensor` give the images, `contacts` and `noise` the graphs.
"""
