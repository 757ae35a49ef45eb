# Each stage runs once for each active dataset. It depends on its parameters, and on the folders that it imports.
stages:
  fetch:
    matrix:
      dataset: ${active}
    cmd: python stages/fetch.py ${item.dataset}
    params:
      - datasets.${item.dataset}.fetch
    deps:
      - data
      - stages
      - src/tailfold/pipeline
      - src/tailfold/config
      - src/tailfold/compute
    outs:
      - work/${item.dataset}/fetch
      - metrics/${item.dataset}/fetch.json

  prepare:
    matrix:
      dataset: ${active}
    cmd: python stages/prepare.py ${item.dataset}
    params:
      - datasets.${item.dataset}.prepare
    deps:
      - work/${item.dataset}/fetch
      - stages
      - src/tailfold/pipeline
      - src/tailfold/config
      - src/tailfold/compute
      - src/tailfold/data
      - src/tailfold/tasks
    outs:
      - work/${item.dataset}/prepare
      - metrics/${item.dataset}/prepare.json

  split:
    matrix:
      dataset: ${active}
    cmd: python stages/split.py ${item.dataset}
    params:
      - datasets.${item.dataset}.split
      - datasets.${item.dataset}.encode.features  # for the views in use
    deps:
      - work/${item.dataset}/prepare
      - stages
      - src/tailfold/pipeline
      - src/tailfold/config
      - src/tailfold/compute
      - src/tailfold/data
      - src/tailfold/tasks
    outs:
      - work/${item.dataset}/split
      - metrics/${item.dataset}/split.json

  augment:
    matrix:
      dataset: ${active}
    cmd: python stages/augment.py ${item.dataset}
    params:
      - datasets.${item.dataset}.augment
    deps:
      - work/${item.dataset}/prepare
      - work/${item.dataset}/split
      - stages
      - src/tailfold/pipeline
      - src/tailfold/config
      - src/tailfold/compute
      - src/tailfold/data
      - src/tailfold/tasks
    outs:
      - work/${item.dataset}/augment
      - metrics/${item.dataset}/augment.json

  encode:
    matrix:
      dataset: ${active}
    cmd: python stages/encode.py ${item.dataset}
    params:
      - datasets.${item.dataset}.encode
    deps:
      - work/${item.dataset}/prepare
      - work/${item.dataset}/augment
      - stages
      - src/tailfold/pipeline
      - src/tailfold/config
      - src/tailfold/compute
      - src/tailfold/data
      - src/tailfold/tasks
      - src/tailfold/encoders
      - src/tailfold/members
    outs:
      - work/${item.dataset}/encode
      - metrics/${item.dataset}/encode.json

  train:
    matrix:
      dataset: ${active}
    cmd: python stages/train.py ${item.dataset}
    params:
      - datasets.${item.dataset}.train
    deps:
      - work/${item.dataset}/prepare
      - work/${item.dataset}/split
      - work/${item.dataset}/augment
      - work/${item.dataset}/encode
      - stages
      - src/tailfold/pipeline
      - src/tailfold/config
      - src/tailfold/compute
      - src/tailfold/data
      - src/tailfold/tasks
      - src/tailfold/encoders
      - src/tailfold/members
    outs:
      - work/${item.dataset}/train
      - metrics/${item.dataset}/train.json
    plots:
      - metrics/${item.dataset}/plots/curves.json:
          cache: false
          x: epoch
          y: validation_average_precision

  ensemble:
    matrix:
      dataset: ${active}
    cmd: python stages/ensemble.py ${item.dataset}
    params:
      - datasets.${item.dataset}.ensemble
    deps:
      - work/${item.dataset}/prepare
      - work/${item.dataset}/split
      - work/${item.dataset}/train
      - stages
      - src/tailfold/pipeline
      - src/tailfold/config
      - src/tailfold/compute
      - src/tailfold/data
      - src/tailfold/tasks
      - src/tailfold/encoders
      - src/tailfold/members
      - src/tailfold/ensemble
      - src/tailfold/prediction
      - src/tailfold/evaluate/scores.py
    outs:
      - work/${item.dataset}/ensemble
      - outputs/${item.dataset}/model
      - metrics/${item.dataset}/ensemble.json

  evaluate:
    matrix:
      dataset: ${active}
    cmd: python stages/evaluate.py ${item.dataset}
    params:
      - datasets.${item.dataset}.evaluate
    deps:
      - work/${item.dataset}/prepare
      - work/${item.dataset}/split
      - work/${item.dataset}/fetch/published.json
      - work/${item.dataset}/train/index.json
      - work/${item.dataset}/ensemble
      - stages
      - src/tailfold/pipeline
      - src/tailfold/config
      - src/tailfold/compute
      - src/tailfold/data
      - src/tailfold/tasks
      - src/tailfold/encoders
      - src/tailfold/members
      - src/tailfold/ensemble
      - src/tailfold/prediction
      - src/tailfold/evaluate
    outs:
      - work/${item.dataset}/evaluate
      - outputs/${item.dataset}/predictions.jsonl
      - outputs/${item.dataset}/report.html
      - metrics/${item.dataset}/evaluate.json
    metrics:
      - metrics/${item.dataset}/scores.json:
          cache: false
    plots:
      - metrics/${item.dataset}/plots/labels.json:
          cache: false
          template: bar_horizontal
          x: f1
          y: name

  publish:
    cmd: python stages/publish.py
    # It always runs, so it needs no code among its dependencies.
    always_changed: true
    params:
      - active
      - publish
    deps:
      - metrics
