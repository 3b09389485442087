site_name: cmitest
site_description: A test of conditional independence that assumes no form of dependence

# A new page in docs/ needs one line here. Its title is its first heading.
nav:
  - Home: README.md
  - Using it:
      - tutorial.md
      - reference.md
      - command.md
      - effect-size.md
      - learning.md
      - graphs.md
      - hosts.md
      - dodiscover.md
  - API:
      - api.md
      - api-adapters.md
  - How it works:
      - method.md
      - error-rates.md
      - performance.md
      - engine.md
  - The project:
      - CHANGELOG.md
      - CONTRIBUTING.md

theme:
  name: readthedocs
  highlightjs: false # it would come from the network; Pygments colours the code instead
extra_css: [site.css]
use_directory_urls: false # so that site/index.html can be opened as a file

hooks: [docs/hooks.py]
exclude_docs: |
  *.py
  __pycache__/
watch: [src, README.md, CHANGELOG.md, CONTRIBUTING.md]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - toc: { permalink: true }
  - pymdownx.highlight: { noclasses: true }
  - pymdownx.superfences
  - pymdownx.arithmatex: { generic: true, tex_inline_wrap: ["", ""], tex_block_wrap: ["", ""] }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            filters: ["!^_"]
            group_by_category: false
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_signature_annotations: true
            show_source: false
