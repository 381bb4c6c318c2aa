site_name: rootlasso
site_description: Sparse linear regression that says how wrong it can be.
theme:
  name: readthedocs
  highlightjs: false
use_directory_urls: false
markdown_extensions: [tables, fenced_code]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            heading_level: 3
            docstring_options: { warn_unknown_params: false, warn_missing_types: false }
nav:
  - index.md
  - Fitting: [estimators.md, penalties.md, converting.md, subsets.md, large-data.md]
  - Guarantees: [guarantees.md, radii.md, distances.md, wine.md, sources.md]
  - Files: [command-line.md, files.md, model-file.md, report.md]
  - Measurements: [benchmarks.md, coverage.md]
  - Reference: [api.md, architecture.md]
