# babycoder flow retrieval.yaml "Where is tax added?" --playground DIR
name: retrieval
desc: Finds the code that a question is about, names it at once, and streams the answer
graph:
  node:
    - {name: retrieve, instance: builtin.retrieve}
    - {name: sources, instance: nodes.sources.ShowSources}
    - {name: answer, instance: builtin.llm}
  edge:
    START: [{name: retrieve}]
    retrieve: [{name: sources}]
    sources: [{name: answer}]
