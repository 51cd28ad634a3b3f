# babycoder flow react.yaml "What is 1234 * 5678?"
name: react
desc: The model uses tools until it can answer
graph:
  node:
    - {name: think, instance: builtin.llm}
    - {name: act, instance: builtin.tools}
  edge:
    START: [{name: think}]
    think:
      - {name: act, condition: "len(node_context['messages'][-1].get('tool_calls', [])) > 0"}
      - {name: END, condition: default}
    act: [{name: think}]
