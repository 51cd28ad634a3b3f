# babycoder flow reviewers.yaml main.py --playground DIR
name: reviewers
desc: Two reviewers read a file at once, and their notes are merged
graph:
  node:
    - {name: bugs, instance: nodes.reviews.Reviewer, conf: conf/bugs.yaml}
    - {name: clarity, instance: nodes.reviews.Reviewer, conf: conf/clarity.yaml}
    - {name: merge, instance: nodes.reviews.Merge}
  edge:
    START: [{name: bugs}, {name: clarity}]
    bugs: [{name: merge}]
    clarity: [{name: merge}]
