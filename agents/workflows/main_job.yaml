name: babycoder
desc: The main job, on the last user message
graph:
  node:
    - {name: build, instance: builtin.build}
  edge:
    START: [{name: build}]
