# babycoder flow hello.yaml "Hello! Who are you?" --session demo
name: hello
desc: The model answers, and remembers the session and the user
memory:
  short_term: {read: true, write: true}
  long_term: {read: true, write: true}
graph:
  node:
    - {name: reply, instance: builtin.llm}
  edge:
    START: [{name: reply}]
