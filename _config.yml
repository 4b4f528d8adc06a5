title: Skip Connections, Measured
author: the skipnb authors
copyright: "2026"
only_build_toc_files: true
exclude_patterns: [".*", _build, authoring, chapters/book, data, skipnb, tests, "**.ipynb_checkpoints"]

# A GitHub address here, then `python run.py sync`, gives each notebook its Colab and Binder
# buttons, and lets it install skipnb.
repository:
  url: ""
  branch: main

execute:
  execute_notebooks: force  # a cache would publish stale figures after a change in skipnb
  timeout: 300

sphinx:
  recursive_update: true  # else html_theme_options replaces the book's own
  extra_extensions: [sphinx-mathjax-offline]
  local_extensions: {explorers: book/_ext}
  config:
    html_context: {default_mode: auto}
    html_theme_options: {navbar_persistent: []}  # else there are two search bars
    myst_heading_anchors: 3
    nb_execution_raise_on_error: true
    nb_execution_show_tb: true
    nb_ipywidgets_js: {}
    nb_merge_streams: true
