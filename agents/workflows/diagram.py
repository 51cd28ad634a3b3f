"""A workflow's graph as Mermaid."""

from .file import END, START, Graph


def as_mermaid(graph: Graph) -> str:
    ids = {START: START, END: END} | {node.name: f"n{number}" for number, node in enumerate(graph.node, 1)}
    lines = ["flowchart TD", f"    {START}([{START}])"]
    lines += [f"    {ids[node.name]}[{_quoted(node.name)}]" for node in graph.node]
    lines.append(f"    {END}([{END}])")
    for source, edges in graph.edge.items():
        for edge in edges:
            notes = [edge.condition, edge.parallel.enable and f"in batches of {edge.parallel.batch}"]
            label = ", ".join(note for note in notes if note)
            arrow = "-.->" if edge.condition else "==>" if edge.parallel.enable else "-->"
            lines.append(f"    {ids[source]} {arrow}{label and f'|{_quoted(label)}|'} {ids[edge.name]}")
    lines += [f"    {ids[node.name]} --> {END}" for node in graph.node if not graph.edge.get(node.name)]
    return "\n".join(lines)


def _quoted(text: str) -> str:
    return '"' + "".join(f"#{ord(c)};" if c in '"#<>&`|%' or not c.isprintable() else c for c in text) + '"'
