"""`sec-enriched`: event chains with spatial and dynamic relations, and the layers that learn from them."""
