# A stage reads only its own section. docs/parameters.md explains each key and gives its default.
# Try a change with, for instance: dvc exp run -S datasets.arguments.train.loss=focal
active: [arguments, stories]

datasets:
  # The two starters are model-written and model-labelled. Their scores are no benchmark.
  arguments:
    fetch:
      train: data/arguments.csv
    prepare:
      task: multilabel
      labels: labels
      group: conclusion
      stance: {column: stance, claim: conclusion}
      views:
        premise: '{premise}'
        rewrite: '{premise} {stated_claim}'
    split:
      folds: 8
      seed: 42
    augment:
      min_share: 0.15
      max_growth: 1.0
      views: [rewrite]
    encode:
      precision: auto
      features:
        premise:
          encoder: sentence-transformers/all-MiniLM-L6-v2
          view: premise
          layers: auto
          pooling: [mean]
          token_layer: null
          trainable_layers: 0
        rewrite:
          encoder: sentence-transformers/all-MiniLM-L6-v2
          view: rewrite
          layers: auto
          pooling: [mean]
          token_layer: null
          trainable_layers: 0
    train:
      kinds: auto
      loss: auto
      epochs: auto
      learning_rate: auto
      dropout: auto
      seed: auto
    ensemble:
      method: calibrated
      thresholds: per_label
    evaluate:
      score_test: true

  stories:
    fetch:
      train: data/stories.jsonl
    prepare:
      task: ecpe
      max_distance: 3
    split:
      folds: 8
      seed: 42
    augment:
      min_share: 0
    encode:
      precision: auto
      features:
        main:
          encoder: sentence-transformers/all-MiniLM-L6-v2
          layers: auto
          pooling: [mean]
          token_layer: auto
          trainable_layers: 0
    train:
      loss: bce
      graph_layers: 1
      asymmetry_weight: 0.15
      contrastive_weight: 0.5
      emotion_clues: true
      cause_clues: true
      emotion_guidance: true
      width: 192
      dropout: 0.15
      epochs: 8
      patience: 3
      batch_size: auto
      learning_rate: 0.001
      seed: 42
    ensemble:
      method: average
      thresholds: global
      threshold: 0.5
      at_least_one: auto
    evaluate:
      score_test: true

  valueeval:
    fetch:
      corpus: valueeval
      train: arguments-training.tsv
      train_labels: labels-training.tsv
      valid: arguments-validation.tsv
      valid_labels: labels-validation.tsv
      test: arguments-test.tsv
      test_labels: labels-test.tsv
    prepare:
      task: multilabel
      id: Argument ID
      group: Conclusion
      stance: {column: Stance, claim: Conclusion}
      views:
        concat: ['{Premise}', '{Conclusion}', '{Stance}']
        premise: '{Premise}'
        rewrite: '{Premise} {stated_claim}'
        augment: ['{Premise}', '{Conclusion}', '{Stance}']
    split:
      folds: 8
      valid: join
      seed: 42
    augment:
      min_share: 0
    encode:
      precision: auto
      features:
        premise:
          encoder: sentence-transformers/all-mpnet-base-v2
          view: premise
          layers: auto
          pooling: [mean]
          token_layer: null
          trainable_layers: 0
        large:  # a second, unlike trunk gains more than a second view
          encoder: FacebookAI/roberta-large
          view: premise
          layers: [10, 14, 18]
          pooling: [mean]
          token_layer: null
          trainable_layers: 0
    train:
      kinds: [words, kernel]  # the labels' names do not help here
      members:
        premise-words: {penalty: 2}
        premise-kernel: {penalty: 1.5}
      loss: auto
      epochs: auto
      learning_rate: auto
      dropout: auto
      seed: auto
    ensemble:
      method: calibrated
      thresholds: per_label
    evaluate:
      score_test: true

  ecpe:
    fetch:
      corpus: ecpe
      train: all_data_pair.txt
      folds: [fold1_test.txt, fold2_test.txt, fold3_test.txt, fold4_test.txt, fold5_test.txt,
        fold6_test.txt, fold7_test.txt, fold8_test.txt, fold9_test.txt, fold10_test.txt]
    prepare:
      task: ecpe
      max_distance: 3
    split:
      folds: published
    augment:
      min_share: 0
    encode:
      precision: auto
      features:
        main:
          encoder: google-bert/bert-base-chinese
          layers: auto
          pooling: [mean]
          token_layer: auto
          trainable_layers: 0
    train:
      loss: bce
      graph_layers: 1
      asymmetry_weight: 0.15
      contrastive_weight: 0.5
      emotion_clues: true
      cause_clues: true
      emotion_guidance: true
      width: 192
      dropout: 0.15
      epochs: 4
      patience: null
      batch_size: auto
      learning_rate: 0.001
      seed: 42
      members:
        shallow: {}
        deep: {graph_layers: 2}
    ensemble:
      method: average
      thresholds: global
      threshold: 0.5
      at_least_one: auto
    evaluate:
      score_test: true

  goemotions:
    fetch:
      corpus: goemotions
      train: train.tsv
      valid: dev.tsv
      test: test.tsv
      label_names: labels.txt
    prepare:
      task: multilabel
      columns: [text, labels, id]
      labels: labels
    split:
      folds: 8
      valid: join
      seed: 42
    augment:
      min_share: 0
    encode:
      precision: auto
      features:
        main:
          encoder: sentence-transformers/all-MiniLM-L6-v2
          layers: auto
          pooling: [mean]
          token_layer: null
          trainable_layers: 0
    train:
      kinds: auto
      loss: auto
      epochs: auto
      learning_rate: auto
      dropout: auto
      seed: auto
    ensemble:
      method: calibrated
      thresholds: per_label
    evaluate:
      score_test: true

publish:
  max_model_mb: 1000
