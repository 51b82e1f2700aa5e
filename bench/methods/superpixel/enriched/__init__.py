"""`superpixel-enriched`: the paper's mining and Max-N pooling on richer groups."""
