site_name: stoker
site_dir: build/site
theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from another site
  navigation_depth: 2
hooks: [tools/manual_hooks.py]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - stoker: index.md
  - Getting started:
      - getting-started.md
      - installing.md
      - running.md
      - pipelines.md
      - expressions.md
  - from-dali.md
  - from-dataloader.md
  - recipes.md
  - Readers and epochs:
      - epochs.md
      - images.md
      - containers.md
      - remote.md
      - data-sets.md
      - audio.md
      - video.md
      - reliability.md
  - dynamic-mode.md
  - custom-code.md
  - Frameworks and scaling:
      - pytorch.md
      - frameworks.md
      - serving.md
  - gpu.md
  - Performance:
      - performance.md
      - profiling.md
  - Operator reference:
      - All operators: operators/index.md
      - augmentation.md
      - detection.md
      - segmentation.md
  - architecture.md
  - CONTRIBUTING.md
  - CHANGELOG.md

# The reference's index leads to these.
not_in_nav: /operators/
