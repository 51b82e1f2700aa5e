"""Writing ManiAc's format, which the product only reads."""

from xml.sax.saxutils import quoteattr


def write_graphs(path, graphs, names=None):
    """Write graphs that are read back unchanged. Pairs that do not touch are left out."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as file:
        file.write('<?xml version="1.0" encoding="UTF-8"?>\n<GraphML>\n')
        if names:
            objects = "".join(
                f'  <Object id="{node}" obj={quoteattr(name)}/>\n' for node, name in names.items()
            )
            file.write(f" <ReplaceObject>\n{objects} </ReplaceObject>\n")
        for graph in graphs:
            file.write(f' <KeyFrame ID="{graph.frame}">\n')
            for node in sorted(graph.nodes):
                axes = zip("XYZ", graph.positions.get(node, ()), strict=False)
                position = "".join(f' pos_{axis}="{float(value)}"' for axis, value in axes)
                file.write(f'  <Node id="{node}"{position}/>\n')
            for edge in sorted(graph.edges):
                relation = "Overlapping" if edge in graph.overlapping else "Touching"
                file.write(f'  <Edge source="{edge[0]}" target="{edge[1]}" relation="{relation}"/>\n')
            file.write(" </KeyFrame>\n")
        file.write("</GraphML>\n")
