"""The front end for colour and depth: flow, superpixels, registration and the work surface."""
