# babycoder flow review_loop.yaml "Write double.py with double(x). double(4) == 8"
name: review_loop
desc: Build, review, and build again while the review finds problems
graph:
  node:
    - {name: build, instance: builtin.build}
    - {name: review, instance: nodes.reviews.Docstrings}
  edge:
    START: [{name: build}]
    build: [{name: review}]
    review:
      - {name: build, condition: "node_context.get('problems') and len(messages) < 4"}
      - {name: END, condition: default}
