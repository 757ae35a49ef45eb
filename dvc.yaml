# Each stage runs once for each active dataset, and reads only its own section of params.yaml.
# A stage depends on the code that it imports, and on no other.
stages:
  fetch:
    matrix:
      dataset: ${active}
    cmd: python stages/fetch.py ${item.dataset}
    params:
      - datasets.${item.dataset}.fetch
    deps:
      - data
      - stages/fetch.py
      - src/tailfold/pipeline/fetch.py
      - stages/checkout.py
      - src/tailfold/__init__.py
      - src/tailfold/errors.py
      - src/tailfold/examples.py
      - src/tailfold/files.py
      - src/tailfold/settings
      - src/tailfold/tasks
      - src/tailfold/ragged.py
      - src/tailfold/pipeline/__init__.py
      - src/tailfold/pipeline/launch.py
      - src/tailfold/pipeline/stage.py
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
      - stages/prepare.py
      - src/tailfold/pipeline/prepare.py
      - src/tailfold/reading
      - stages/checkout.py
      - src/tailfold/__init__.py
      - src/tailfold/errors.py
      - src/tailfold/examples.py
      - src/tailfold/files.py
      - src/tailfold/settings
      - src/tailfold/tasks
      - src/tailfold/ragged.py
      - src/tailfold/pipeline/__init__.py
      - src/tailfold/pipeline/launch.py
      - src/tailfold/pipeline/stage.py
    outs:
      - work/${item.dataset}/prepare
      - metrics/${item.dataset}/prepare.json

  split:
    matrix:
      dataset: ${active}
    cmd: python stages/split.py ${item.dataset}
    params:
      - datasets.${item.dataset}.split
    deps:
      - work/${item.dataset}/prepare
      - stages/split.py
      - src/tailfold/pipeline/split.py
      - src/tailfold/splitting
      - stages/checkout.py
      - src/tailfold/__init__.py
      - src/tailfold/errors.py
      - src/tailfold/examples.py
      - src/tailfold/files.py
      - src/tailfold/settings
      - src/tailfold/tasks
      - src/tailfold/ragged.py
      - src/tailfold/pipeline/__init__.py
      - src/tailfold/pipeline/launch.py
      - src/tailfold/pipeline/stage.py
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
      - stages/augment.py
      - src/tailfold/pipeline/augment.py
      - src/tailfold/splitting
      - stages/checkout.py
      - src/tailfold/__init__.py
      - src/tailfold/errors.py
      - src/tailfold/examples.py
      - src/tailfold/files.py
      - src/tailfold/settings
      - src/tailfold/tasks
      - src/tailfold/ragged.py
      - src/tailfold/pipeline/__init__.py
      - src/tailfold/pipeline/launch.py
      - src/tailfold/pipeline/stage.py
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
      - stages/encode.py
      - src/tailfold/pipeline/encode.py
      - src/tailfold/encoding
      - src/tailfold/cluster.py
      - src/tailfold/sealed.py
      - src/tailfold/devices.py
      - src/tailfold/progress.py
      - stages/checkout.py
      - src/tailfold/__init__.py
      - src/tailfold/errors.py
      - src/tailfold/examples.py
      - src/tailfold/files.py
      - src/tailfold/settings
      - src/tailfold/tasks
      - src/tailfold/ragged.py
      - src/tailfold/pipeline/__init__.py
      - src/tailfold/pipeline/launch.py
      - src/tailfold/pipeline/stage.py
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
      - stages/train.py
      - src/tailfold/pipeline/train.py
      - src/tailfold/training
      - src/tailfold/heads
      - src/tailfold/encoding
      - src/tailfold/splitting
      - src/tailfold/tracking
      - src/tailfold/nested.py
      - src/tailfold/cluster.py
      - src/tailfold/sealed.py
      - src/tailfold/devices.py
      - src/tailfold/progress.py
      - stages/checkout.py
      - src/tailfold/__init__.py
      - src/tailfold/errors.py
      - src/tailfold/examples.py
      - src/tailfold/files.py
      - src/tailfold/settings
      - src/tailfold/tasks
      - src/tailfold/ragged.py
      - src/tailfold/pipeline/__init__.py
      - src/tailfold/pipeline/launch.py
      - src/tailfold/pipeline/stage.py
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
      - work/${item.dataset}/encode/index.json
      - work/${item.dataset}/train
      - stages/ensemble.py
      - src/tailfold/pipeline/ensemble.py
      - src/tailfold/voting
      - src/tailfold/scoring
      - src/tailfold/splitting
      - src/tailfold/encoding/__init__.py
      - src/tailfold/encoding/spec.py
      - src/tailfold/prediction/__init__.py
      - src/tailfold/prediction/confinement.py
      - src/tailfold/prediction/manifest.py
      - src/tailfold/sealed.py
      - stages/checkout.py
      - src/tailfold/__init__.py
      - src/tailfold/errors.py
      - src/tailfold/examples.py
      - src/tailfold/files.py
      - src/tailfold/settings
      - src/tailfold/tasks
      - src/tailfold/ragged.py
      - src/tailfold/pipeline/__init__.py
      - src/tailfold/pipeline/launch.py
      - src/tailfold/pipeline/stage.py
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
      - metrics/${item.dataset}/ensemble.json
      - stages/evaluate.py
      - src/tailfold/pipeline/evaluate.py
      - src/tailfold/voting
      - src/tailfold/scoring
      - src/tailfold/splitting
      - src/tailfold/report
      - stages/checkout.py
      - src/tailfold/__init__.py
      - src/tailfold/errors.py
      - src/tailfold/examples.py
      - src/tailfold/files.py
      - src/tailfold/settings
      - src/tailfold/tasks
      - src/tailfold/ragged.py
      - src/tailfold/pipeline/__init__.py
      - src/tailfold/pipeline/launch.py
      - src/tailfold/pipeline/stage.py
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
