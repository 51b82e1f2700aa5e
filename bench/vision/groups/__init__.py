"""Groups of superpixels in space and time, and their descriptors."""
