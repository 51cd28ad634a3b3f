# babycoder flow summary.yaml long_file.py --playground DIR
name: summary
desc: Map-reduce over a long file's chunks
graph:
  node:
    - {name: split, instance: nodes.summaries.Split, conf: conf/split.yaml}
    - {name: describe, instance: nodes.summaries.Describe}
    - {name: combine, instance: nodes.summaries.Combine}
  edge:
    START: [{name: split}]
    split: [{name: describe, parallel: {enable: true, batch: 2}}]
    describe: [{name: combine}]
